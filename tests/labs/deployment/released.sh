#!/usr/bin/env bash
# Puts the Debian packages of the last release into OUT. They are built from git's history, once.
#
#   released.sh OUT
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

commit=721b8b72a688
cache=$LAB_CACHE/released-$commit
if [[ ! -d $cache/debs ]]; then
  rm -rf "$cache"
  mkdir -p "$cache/source"
  git cat-file -e "$commit" || { echo "lab: this needs the history: git fetch --unshallow" >&2; exit 1; }
  git archive "$commit" | tar -xm -C "$cache/source"
  # The compiled dependencies are shared. Cargo would also take today's crates for the release's,
  # but it keeps apart those of each wrapper, so this build gets one that does nothing.
  printf '#!/bin/sh\nexec "$@"\n' >"$cache/rustc"
  chmod +x "$cache/rustc"
  CARGO_BUILD_BUILD_DIR=$(realpath "${CARGO_TARGET_DIR:-target}") RUSTC_WORKSPACE_WRAPPER=$cache/rustc \
    NODEWELL_COMMIT=$commit CARGO_INCREMENTAL=0 cargo build --quiet --locked --workspace --bins \
    --manifest-path "$cache/source/Cargo.toml" --target-dir "$cache/target"
  install --strip -D -t "$cache/bin" "$cache"/target/debug/nodewell{,-agent}
  "$cache/source/packaging/debian/build.sh" "$cache/bin" "$cache/new"
  rm -r "${cache:?}"/{bin,source,target}
  mv "$cache/new" "$cache/debs"
fi
cp -r "$cache/debs" "$1"
