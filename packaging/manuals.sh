#!/bin/sh
# Writes both programs' man pages and completions to DIR/manuals, with DIR/nodewell.
#
#   manuals.sh DIR
set -eu
# shellcheck source=packaging/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

[ $# = 1 ] || usage
rm -rf "$1/manuals"
"$1/nodewell" man "$1/manuals/nodewell" >/dev/null
"$1/nodewell" man --agent "$1/manuals/nodewell-agent" >/dev/null
for shell in bash fish zsh; do
  "$1/nodewell" completions $shell >"$1/manuals/nodewell/$shell"
  "$1/nodewell" completions --agent $shell >"$1/manuals/nodewell-agent/$shell"
done
