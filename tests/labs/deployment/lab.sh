#!/usr/bin/env bash
# The packages and install scripts under a real systemd, and the chart on a real cluster.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
# shellcheck source=tests/labs/debian.sh
source "$LABS/debian.sh"

with_docker "${BASH_SOURCE[0]}" "$@"
need_packaging_tools
need_packages systemd
bash "$LABS/hardware/lab.sh" true

packaging=$LABS/../../packaging
LAB_FILES=$(mktemp -d /var/tmp/nodewell-files.XXXXXX)
export LAB_FILES
trap 'rm -rf "$LAB_FILES"' EXIT
chmod 755 "$LAB_FILES"

install --strip -D -t "$LAB_FILES/bin" "${CARGO_TARGET_DIR:-target}"/debug/nodewell{,-agent,-nvml-dump}
PROFILE=dev "$packaging/build.sh" "$LAB_FILES/bin" static
"$packaging/manuals.sh" "$LAB_FILES/bin"
"$packaging/debian/build.sh" "$LAB_FILES/bin" "$LAB_FILES/debs"
"$LABS/deployment/released.sh" "$LAB_FILES/released"
(RUST_TEST_THREADS=4 with_cluster 2 "$@")
