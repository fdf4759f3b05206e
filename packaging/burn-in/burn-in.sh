#!/usr/bin/env bash
# Loads the CPUs, the memory, some filesystems and the GPUs while nodewell-agent watches.
#
#   burn-in.sh SECONDS [DIRECTORY...]
#
# fio writes and verifies one new file under each DIRECTORY. Run it as root, so that the agent reads
# SMART itself. It exits as `nodewell-agent report` does, and leaves burn-in.html, burn-in.json,
# before.json and each load's log in the current directory. Needs nodewell-agent, stress-ng and fio.
#
#   GPU_LOAD    a command to run for each GPU, such as gpu-nvidia.sh or gpu-amd.sh beside this script
#   MEMORY      how much of the available memory to test (default 85%)
#   FILE_SIZE   the size of each file (default 16G)
#   POLICY      a policy to use instead of policy.toml
set -euo pipefail

signals=(HUP INT QUIT TERM PIPE ALRM USR1 USR2)

die() {
  echo "burn-in: $*" >&2
  exit 3
}

# start_load NAME COMMAND...: runs it in a process group of its own, and tells the agent how it ends.
start_load() {
  local name=$1
  echo running >"$loads/$name.load"
  set -m
  (
    set +m
    outcome='done'
    "${@:2}" >"$name.log" 2>&1 </dev/null ||
      outcome="failed with status $?: $(tail -n 1 "$name.log")"
    echo "$outcome" >"$loads/$name.new"
    mv "$loads/$name.new" "$loads/$name.load"
    kill 0
  ) 2>/dev/null &
  set +m
}

# Lists each PCI device that renders or computes, except the display adapters of BMCs.
list_gpus() {
  local device
  for device in "${NODEWELL_AGENT_ROOT:-}"/sys/bus/pci/devices/*; do
    if grep -qsE '^0x(03|1200)' "$device/class" && ! grep -qE '0x(1a03|102b)' "$device/vendor"; then
      basename "$device"
    fi
  done
}

# shellcheck disable=SC2317 # the trap calls it
clean_up() {
  trap '' "${signals[@]}"
  local group groups
  groups=$(jobs -pr && jobs -ps)
  for group in $groups; do
    kill -TERM -- "-$group" || continue
    kill -CONT -- "-$group" || true
  done
  for group in $groups; do
    for _ in {1..50}; do
      kill -0 -- "-$group" || continue 2
      sleep 0.1
    done
    kill -KILL -- "-$group" || true
  done
  rm -rf -- "${made[@]}"
} 2>/dev/null

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || die "usage: burn-in.sh SECONDS [DIRECTORY...]"
seconds=$1
shift
for program in nodewell-agent stress-ng ${1:+fio}; do
  command -v "$program" >/dev/null || die "install $program"
done
for directory in . "$@"; do
  [[ -d $directory && -w $directory ]] || die "cannot write to $directory"
done
policy=${POLICY:-$(dirname "$(realpath "${BASH_SOURCE[0]}")")/policy.toml}

made=()
trap clean_up EXIT
trap 'die interrupted' "${signals[@]}"
loads=$(mktemp -d)
made+=("$loads")

# If the host crashes, before.json is the baseline for the next report.
rm -f burn-in.html burn-in.json
nodewell-agent report --format json --policy "$policy" --output before.json || (($? < 3)) || exit 3
sync before.json

# The loads start before the report, and end just after it. The CPU load has a low priority.
runtime=$((seconds + 2))
start_load stress-ng nice stress-ng --cpu 0 --vm 1 --vm-bytes "${MEMORY:-85%}" --verify --abort \
  --timeout "$runtime"
loaded=()
for directory; do
  folder=$(mktemp -d -p "$directory" burn-in.XXXXXX) || die "cannot write to $directory"
  made+=("$folder")
  loaded+=("--loaded=$directory")
  start_load "fio-${#loaded[@]}" fio --thread --name burn-in --directory "${folder//:/\\:}" \
    --size "${FILE_SIZE:-16G}" --rw randwrite --bs 128k --direct 1 --ioengine libaio --iodepth 16 \
    --verify crc32c --verify_backlog 1024 --verify_fatal 1 --verify_state_save 0 \
    --time_based --runtime "$runtime"
done
for address in ${GPU_LOAD:+$(list_gpus)}; do
  start_load "gpu-$address" env GPU_ADDRESS="$address" GPU_SECONDS="$runtime" \
    GPU_BUSY_FILE="$loads/$address.gpu" bash -c "$GPU_LOAD"
done

nodewell-agent report --for "${seconds}s" --burn-in --loads "$loads" "${loaded[@]}" \
  --policy "$policy" --baseline before.json --save burn-in.json --save burn-in.html &
watch=$!
# On a signal the agent still reports what it has seen.
trap 'kill "$watch" 2>/dev/null || true' "${signals[@]}"
while kill -0 "$watch" 2>/dev/null; do wait "$watch" || true; done
status=0
wait "$watch" || status=$?
((status <= 3)) || die "the watch was killed"
exit "$status"
