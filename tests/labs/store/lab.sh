#!/usr/bin/env bash
# Caches, artifacts and checkouts in SeaweedFS, which pods of a real cluster reach by themselves.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_store "${PROFILE:-dev}"
RUST_TEST_THREADS=5 with_cluster 1 "$@"
