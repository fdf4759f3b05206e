#!/usr/bin/env bash
# `cargo install --git`, the release script and the manual's first commands, on a clone of HEAD. All use the dev profile.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
# shellcheck source=tests/labs/debian.sh
source "$LABS/debian.sh"

with_docker "${BASH_SOURCE[0]}" "$@"
need_packaging_tools
need_packages libudev-dev lintian pkg-config

# Always at one path, since cargo keeps a copy of each URL.
export LAB_FILES=$LAB_CACHE/release
rm -rf "$LAB_FILES"
trap 'rm -rf "$LAB_FILES"' EXIT
git init --quiet --initial-branch=main "$LAB_FILES/source"
git -C "$LAB_FILES/source" pull --quiet --update-shallow "$PWD" HEAD

# The builds must find the commit for themselves.
unset NODEWELL_COMMIT
PROFILE=dev packaging/build.sh "$LAB_FILES/bin" static transfer
CARGO_BUILD_BUILD_DIR=$(realpath "${CARGO_TARGET_DIR:-target}")
export CARGO_BUILD_BUILD_DIR
# Cargo would take the crates that it built of an earlier commit for this one's. It keeps apart
# those of each wrapper, so each commit gets one that does nothing.
RUSTC_WORKSPACE_WRAPPER=$LAB_FILES/rustc-of-$(git rev-parse HEAD)
export RUSTC_WORKSPACE_WRAPPER
printf '#!/bin/sh\nexec "$@"\n' >"$RUSTC_WORKSPACE_WRAPPER"
chmod +x "$RUSTC_WORKSPACE_WRAPPER"
install=(cargo install --quiet --git "file://$LAB_FILES/source"
  --locked --debug --root "$LAB_FILES" --target-dir "$CARGO_BUILD_BUILD_DIR/packaging")
"${install[@]}" nodewell
"${install[@]}" nodewell-agent --features udev
"${install[@]}" nodewell-nvml-dump
(with_cluster 1 "$@")
