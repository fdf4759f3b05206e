#!/usr/bin/env bash
# Conditions, labels and taints on the Nodes of a real API server.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

with_cluster 2 "$@"
