#!/usr/bin/env bash
# Pulls and the merge queue on a real Gitea, beside a real cluster.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages chromium chromium-driver fonts-inter fonts-dejavu-core openssh-client socat tinyproxy-bin
need_conda gitea gitea gitea=1.25
# These tests mostly wait for Gitea and the cluster.
RUST_TEST_THREADS=4 with_cluster 1 "$LABS/gitea/with-gitea.sh" "$@"
