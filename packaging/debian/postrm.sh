#!/bin/sh
set -e

#DEBHELPER#

#PURGE#

if [ "$1" = purge ]; then
  purge '#PACKAGE#' "${DPKG_ROOT:-}"
fi
