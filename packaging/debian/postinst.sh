#!/bin/sh
set -e

#DEBHELPER#

if [ "$1" = configure ] && [ -z "$2" ]; then
  cat <<'END'
#NEXT#
END
fi
