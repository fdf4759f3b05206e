#!/bin/sh
# Removes what install.sh installed. The aggregator first lets started runs finish.
#
#   uninstall.sh agent|aggregator           keeps the settings, the state and the user
#   uninstall.sh agent|aggregator --purge   deletes those too
#
# PREFIX and DESTDIR are as for install.sh.
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/common.sh"
# shellcheck source=packaging/purge.sh
. "$here/purge.sh"

case $#:${2:-} in 1: | 2:--purge) ;; *) usage ;; esac
choose_part "$1"
choose_place
to=$DESTDIR$PREFIX

for unit in $units; do
  [ -f "$DESTDIR$UNITDIR/$unit" ] || continue
  if systemd_is_running; then
    systemctl stop "$unit"
    systemctl reset-failed "$unit" 2>/dev/null || true
  fi
  rm -f "$DESTDIR"/etc/systemd/system/*.wants/"$unit" "$DESTDIR$UNITDIR/$unit"
done
[ "$1" != agent ] || rm -f "$DESTDIR$UNITDIR-generators/$name-generator" "$to/bin/nodewell-nvml-dump"
if systemd_is_running; then
  systemctl daemon-reload
  # A service that is still running must keep its data.
  if systemctl is-active --quiet "$name.service"; then die "$name.service is not under $PREFIX; set PREFIX"; fi
fi

rm -rf "$to/share/$name"
rm -f "$to/bin/$name" "$to/lib/sysusers.d/$name.conf" "$to/lib/tmpfiles.d/$name.conf" \
  "$to/share/bash-completion/completions/$name" "$to/share/fish/vendor_completions.d/$name.fish" \
  "$to/share/zsh/site-functions/_$name" "$DESTDIR$UNITDIR-preset/80-$name.preset"
for page in "$to/share/man/man1/$name"*.1; do
  case $1:${page##*/} in aggregator:nodewell-agent*) ;; *) rm -f "$page" ;; esac
done

if [ $# = 2 ]; then
  purge "$name" "$DESTDIR"
else
  echo "Kept /var/lib/$name and /etc/nodewell. --purge deletes them."
fi
