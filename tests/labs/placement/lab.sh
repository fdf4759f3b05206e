#!/usr/bin/env bash
# Placement, blame and usage on a real cluster of three nodes, each with its agent.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

# The tests add and kill the nodes themselves, so they take turns.
RUST_TEST_THREADS=1 with_cluster 0 "$@"
