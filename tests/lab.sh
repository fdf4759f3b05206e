#!/usr/bin/env bash
# Runs the tests that need real parts, and installs those parts first. Needs root on Debian 12.
#
#   tests/lab.sh                   every lab
#   tests/lab.sh NAME...           some labs: the folders of tests/labs/
#   tests/lab.sh NAME -- FILTER    some tests of one lab
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

labs=()
while (($# > 0)); do
  [[ $1 != -- ]] || { shift; break; }
  [[ -f tests/labs/$1/lab.sh ]] || { echo "lab: there is no tests/labs/$1" >&2; exit 2; }
  labs+=("$1")
  shift
done
if ((${#labs[@]} == 0)); then
  for script in tests/labs/*/lab.sh; do labs+=("$(basename "${script%/*}")"); done
fi
((EUID == 0)) || { echo "lab: the labs need root, for namespaces and packages" >&2; exit 2; }

for lab in "${labs[@]}"; do
  # The whole workspace, so that every lab shares the build of `cargo test --workspace`.
  target=(--locked --workspace --features nodewell-tests/labs --test "$lab")
  cargo build "${target[@]}" --bins
  started=$SECONDS
  bash "tests/labs/$lab/lab.sh" cargo test --offline "${target[@]}" -- "$@"
  echo "lab: $lab took $((SECONDS - started)) s"
done
