#!/usr/bin/env bash
# Runs the benchmarks in release mode, and prints one table. A missed target is shown, and is no error.
# It fetches the peers that they are measured beside, for which it needs root on Debian 12.
#
#   tests/bench.sh                   every benchmark
#   tests/bench.sh headline          the parts that have the headline figures
#   tests/bench.sh NAME...           some benchmarks: the folders of tests/benches/
#   tests/bench.sh NAME -- PART...   some parts of one, which the top of its main.rs lists
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=tests/choose.sh
source tests/choose.sh
[[ $* == headline ]] || choose tests/benches main.rs "$@"

BENCH_TABLE=$(mktemp)
export BENCH_TABLE
print_table() {
  echo
  echo "$(nproc) cores of $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), Linux $(uname -r)"
  echo
  echo '| What | nodewell | Beside | Target | Holds |'
  echo '|---|---|---|---|---|'
  cat "$BENCH_TABLE"
  rm "$BENCH_TABLE"
}
trap print_table EXIT

# measure NAME PART...
measure() {
  local target=(--locked --workspace --bench "$1") supply=()
  cargo build --release "${target[@]}" --bins
  # A benchmark that needs a peer or a lab has a script, which supplies it and then runs the command.
  [[ ! -f tests/benches/$1/bench.sh ]] || supply=(bash "tests/benches/$1/bench.sh")
  "${supply[@]}" cargo bench --quiet --offline "${target[@]}" -- "${@:2}"
}

if [[ $* == headline ]]; then
  measure agent steady
  measure runner start verdict
  measure fleet 15000
  measure first-run
else
  for bench in "${chosen[@]}"; do measure "$bench" "${rest[@]}"; done
fi
