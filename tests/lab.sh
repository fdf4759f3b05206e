#!/usr/bin/env bash
# Runs the tests that need real parts, and installs those parts first. Needs root on Debian 12.
#
#   tests/lab.sh                   every lab
#   tests/lab.sh NAME...           some labs: the folders of tests/labs/
#   tests/lab.sh NAME -- FILTER    some tests of one lab
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=tests/choose.sh
source tests/choose.sh
choose tests/labs lab.sh "$@"
((EUID == 0)) || { echo "lab: the labs need root, for namespaces and packages" >&2; exit 2; }

# The whole workspace, so that every lab shares the build of `cargo test --workspace`.
built=$(cargo build --locked --workspace --features nodewell-tests/labs --bins "${chosen[@]/#/--test=}" \
  --message-format=json-render-diagnostics)

# run_labs NAME...: one after the other. Not through cargo, whose lock another lab's build may hold.
run_labs() {
  local lab program started status=0 verdict
  for lab; do
    program=$(grep -oP "\"executable\":\"\K[^\"]*/deps/${lab//-/_}-[0-9a-f]+" <<<"$built")
    started=$SECONDS verdict=passed
    bash "tests/labs/$lab/lab.sh" env -C tests "$program" "${rest[@]}" 2>&1 </dev/null |
      sed -u "s/^/$lab: /" || status=1 verdict=FAILED
    echo "lab: $lab $verdict in $((SECONDS - started)) s"
  done
  return $status
}

# Labs mostly wait, so two run at once. Those that compile or share Docker take turns. The hardware
# lab times an emulated CPU, so it has the machine to itself.
timed=() sharing=() others=()
for lab in "${chosen[@]}"; do
  case $lab in
    hardware) timed+=("$lab") ;;
    arm64 | deployment | docker | release) sharing+=("$lab") ;;
    *) others+=("$lab") ;;
  esac
done
run_labs "${sharing[@]}" &
status=0
run_labs "${others[@]}" || status=1
wait $! || status=1
run_labs "${timed[@]}" || status=1
exit $status
