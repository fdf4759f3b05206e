#!/usr/bin/env bash
# The manual's example workflows, with each language's real tools and no network.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_conda examples pytest go-nocgo=1.25 nodejs=24 python=3.13 pytest
# A step has a HOME of its own, in which rustup would find no toolchain.
PATH=$(rustc --print sysroot)/bin:$LAB_CACHE/examples/bin:$PATH
unshare --net "$@"
