#!/bin/sh
# Installs or upgrades one part, with its units. Settings and state are never replaced.
#
#   install.sh agent|aggregator [DIR]
#
#   DIR      holds the binary, and perhaps nodewell-nvml-dump and what manuals.sh wrote
#            (default: bin/ beside this script)
#   PREFIX   /usr/local (the default) or /usr
#   DESTDIR  only copy the files, to below here. Users and settings are then made at the next boot
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/common.sh"

[ $# = 1 ] || [ $# = 2 ] || usage
choose_part "$1"
choose_place
from=${2:-$here/bin} to=$DESTDIR$PREFIX
[ -f "$from/$name" ] || die "there is no $from/$name; name the folder that holds it"
if [ -z "$DESTDIR" ]; then
  command -v systemd-sysusers >/dev/null || die "this host has no systemd; copy $from/$name by hand"
  "$from/$name" --version || die "$from/$name does not run on this host, so nothing was changed"
  [ "$1" = agent ] || command -v git >/dev/null || die "the aggregator needs git; install it first"
fi
umask 022

put() { install -D -m 644 "$1" "$2"; }
put_if_there() { [ ! -f "$1" ] || put "$1" "$2"; }
# The source files have the paths of the Debian packages, so this rewrites them for PREFIX.
put_for_prefix() {
  mkdir -p "${2%/*}"
  sed -e "s|/usr/bin/nodewell|$PREFIX/bin/nodewell|" -e "s|/usr/share/|$PREFIX/share/|" "$1" >"$2"
}

# The rename is atomic, and a running program keeps its old file.
put_program() {
  install -D -m 755 "$from/$1" "$to/bin/.$1.new"
  mv -f "$to/bin/.$1.new" "$to/bin/$1"
}
put_program "$name"
if [ "$1" = agent ]; then
  [ ! -f "$from/nodewell-nvml-dump" ] || put_program nodewell-nvml-dump
  put "$here/systemd/$name.kernel-log.conf" "$to/share/$name/kernel-log.conf"
  put_for_prefix "$here/systemd/$name.generator.sh" "$DESTDIR$UNITDIR-generators/$name-generator"
  chmod 755 "$DESTDIR$UNITDIR-generators/$name-generator"
fi
for unit in $units; do put_for_prefix "$here/systemd/$unit" "$DESTDIR$UNITDIR/$unit"; done
for file in $settings; do put_for_prefix "$here/systemd/$file" "$to/share/$name/$file"; done
put_if_there "$here/systemd/$name.preset" "$DESTDIR$UNITDIR-preset/80-$name.preset"
put "$here/systemd/$name.sysusers" "$to/lib/sysusers.d/$name.conf"
put_for_prefix "$here/systemd/$name.tmpfiles" "$to/lib/tmpfiles.d/$name.conf"
[ "$1" = agent ] || put "$here/nodewell.example.toml" "$to/share/$name/nodewell.example.toml"
for page in "$from/manuals/$name"/*.1; do put_if_there "$page" "$to/share/man/man1/${page##*/}"; done
put_if_there "$from/manuals/$name/bash" "$to/share/bash-completion/completions/$name"
put_if_there "$from/manuals/$name/fish" "$to/share/fish/vendor_completions.d/$name.fish"
put_if_there "$from/manuals/$name/zsh" "$to/share/zsh/${ZSH_FOLDER:-site-functions}/_$name"
[ -z "$DESTDIR" ] || exit 0

is_first=true
if [ -f "$to/share/$name/installed" ]; then is_first=false; fi
systemd-sysusers "$to/lib/sysusers.d/$name.conf"
systemd-tmpfiles --create "$to/lib/tmpfiles.d/$name.conf"
if systemd_is_running; then systemctl daemon-reload; fi
for unit in $enabled_units; do
  # An upgrade does not enable a unit that the operator has disabled.
  if $is_first; then systemctl enable --quiet "$unit"; fi
  if ! systemd_is_running; then
    continue
  elif systemctl is-enabled --quiet "$unit"; then
    systemctl restart "$unit"
  else
    systemctl try-restart "$unit"
  fi
done
touch "$to/share/$name/installed"
if $is_first; then cat "$here/systemd/$name.next.txt"; fi
