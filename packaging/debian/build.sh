#!/bin/sh
# Builds both Debian packages into OUT. It needs debhelper and dpkg-dev.
#
#   build.sh DIR OUT     DIR holds nodewell and nodewell-agent, and perhaps nodewell-nvml-dump
set -eu
packaging=$(dirname "$(dirname "$(realpath "$0")")")
# shellcheck source=packaging/common.sh
. "$packaging/common.sh"

[ $# = 2 ] || usage
identify "$1/nodewell"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source=$work/source
umask 022
mkdir -p "$source/bin" "$2"
cp -r "$packaging/debian" "$packaging/../docs" "$source/"
cp -r "$packaging" "$source/packaging"
cp "$1/nodewell" "$1/nodewell-agent" "$source/bin/"
[ ! -f "$1/nodewell-nvml-dump" ] || cp "$1/nodewell-nvml-dump" "$source/bin/"
"$packaging/manuals.sh" "$source/bin"

# A pre-release must sort before its release.
cat >"$source/debian/changelog" <<END
nodewell ($(echo "$version" | tr - '~')+g$commit) stable; urgency=medium

  * Built from commit $commit.

 -- $(sed -n 's/^Maintainer: //p' "$source/debian/control")  $(date -uR -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
(cd "$source" && debian/rules binary) >"$work/log" 2>&1 || {
  cat "$work/log" >&2
  die "debian/rules failed"
}
mv "$work"/*.deb "$2/"
