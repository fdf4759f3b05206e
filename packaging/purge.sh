# shellcheck shell=sh
# Deleting what a part has stored. uninstall.sh and the Debian packages share this.

# purge nodewell|nodewell-agent ROOT: its state, its files in /etc/nodewell, and its user.
purge() {
  case $1 in
    nodewell-agent)
      helper=nodewell-smart-dump
      rm -rf "$2"/etc/nodewell/agent.* "$2/run/nodewell"
      ;;
    nodewell)
      helper=nodewell-refresh-kubeconfig
      if [ -d "$2/etc/nodewell" ]; then
        find "$2/etc/nodewell/" -mindepth 1 -maxdepth 1 ! -name 'agent.*' -exec rm -rf {} +
      fi
      ;;
  esac
  if [ -d "$2/var/lib/$1" ]; then find "$2/var/lib/$1/" -xdev -mindepth 1 -delete; fi
  # One may be a mount point, and the other may hold the other part's files.
  rmdir "$2/var/lib/$1" "$2/etc/nodewell" 2>/dev/null || true
  [ -z "$2" ] || return 0
  if [ -d /run/systemd/system ]; then systemctl reset-failed "$1.*" "$helper.*" || true; fi
  if getent passwd "$1" >/dev/null; then userdel "$1" || echo "The user $1 stays." >&2; fi
}
