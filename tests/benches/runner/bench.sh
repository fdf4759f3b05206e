#!/usr/bin/env bash
# Supplies the Kubernetes lab's cluster, with one node.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../labs/common.sh"

with_cluster 1 "$@"
