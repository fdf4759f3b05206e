#!/usr/bin/env bash
# Supplies the Kubernetes lab's cluster, with one node, and an object store.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../labs/common.sh"

need_store release
with_cluster 1 "$@"
