#!/usr/bin/env bash
# Runs as Jobs on a real API server, scheduler and kubelets, behind a proxy and under a quota of one pod.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages microsocks tinyproxy-bin
need_builder
# These tests mostly wait for the cluster, so more of them than cores run at once.
LAB_PODS=1 RUST_TEST_THREADS=5 with_cluster 1 "$LABS/kubernetes/with-proxy.sh" "$@"
