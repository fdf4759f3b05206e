#!/usr/bin/env bash
# Runs as Jobs on a real API server, scheduler and kubelets.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

# These tests mostly wait for the cluster, so more of them than cores run at once.
RUST_TEST_THREADS=5 with_cluster 1 "$@"
