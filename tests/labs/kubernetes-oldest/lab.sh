#!/usr/bin/env bash
# What depends on the cluster's version, on the oldest one that is supported.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

LAB_KUBERNETES=1.30 RUST_TEST_THREADS=6 with_cluster 1 "$@"
