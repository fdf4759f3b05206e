# shellcheck shell=sh
# Deletes what one program has stored. uninstall.sh and the Debian packages share this.

# purge nodewell|nodewell-agent ROOT: its state, its files in /etc/nodewell, and its users.
purge() {
  case $1 in
    nodewell-agent)
      helper='nodewell-*-dump' users='nodewell-agent nodewell-nvml'
      rm -rf "$2"/etc/nodewell/agent.* "$2/run/nodewell"
      ;;
    nodewell)
      helper=nodewell-refresh-kubeconfig users=nodewell
      if [ -d "$2/etc/nodewell" ]; then
        find "$2/etc/nodewell/" -mindepth 1 -maxdepth 1 ! -name 'agent.*' -exec rm -rf {} +
      fi
      ;;
  esac
  if [ -d "$2/var/lib/$1" ]; then find "$2/var/lib/$1/" -xdev -mindepth 1 -delete; fi
  # The first may be a mount point, and the second may hold the other program's files.
  rmdir "$2/var/lib/$1" "$2/etc/nodewell" 2>/dev/null || true
  [ -z "$2" ] || return 0
  if [ -d /run/systemd/system ]; then systemctl reset-failed "$1.*" "$helper.*" || true; fi
  for user in $users; do
    if getent passwd "$user" >/dev/null; then userdel "$user" || echo "The user $user stays." >&2; fi
  done
}
