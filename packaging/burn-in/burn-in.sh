#!/usr/bin/env bash
# Loads the CPUs, the memory and some filesystems while nodewell-agent watches.
#
#   burn-in.sh SECONDS [DIRECTORY...]
#
# fio writes and verifies one file in each DIRECTORY, and removes it afterwards. Run it as root,
# so that the agent reads SMART itself. It exits as `nodewell-agent report` does, and with 2 when
# stress-ng or fio finds an error.
#
# MEMORY (default 85%) is how much of the available memory to test, and FILE_SIZE (default 16G)
# is the size of each file. Needs nodewell-agent, stress-ng and fio.
set -euo pipefail

die() {
  echo "burn-in: $*" >&2
  exit 3
}

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || die "usage: burn-in.sh SECONDS [DIRECTORY...]"
seconds=$1
shift
for program in nodewell-agent stress-ng fio; do
  command -v "$program" >/dev/null || die "install $program"
done
for directory; do
  [[ -d $directory && -w $directory ]] || die "cannot write to $directory"
done
policy=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/policy.toml

# If the host crashes, this is what the next report is held against.
nodewell-agent report --format json --policy "$policy" --output before.json || (($? < 3)) || exit 3

loads=()
trap 'kill "${loads[@]}" 2>/dev/null || true' EXIT
stress-ng --cpu 0 --vm 1 --vm-bytes "${MEMORY:-85%}" --verify --timeout "$seconds" >stress-ng.log 2>&1 &
loads+=($!)
for directory; do
  fio --name "burn-in-${#loads[@]}" --directory "$directory" --size "${FILE_SIZE:-16G}" --unlink 1 \
    --rw randwrite --bs 128k --direct 1 --ioengine libaio --iodepth 16 \
    --verify crc32c --verify_backlog 1024 --verify_fatal 1 --verify_state_save 0 \
    --time_based --runtime "$seconds" --output "fio-${#loads[@]}.log" >/dev/null &
  loads+=($!)
done

status=0
nodewell-agent report --for "${seconds}s" --policy "$policy" --baseline before.json || status=$?
((status != 3)) || exit 3
for load in "${loads[@]}"; do
  wait "$load" || { echo "burn-in: a load failed; see stress-ng.log and fio-*.log" >&2; status=2; }
done
loads=()
exit "$status"
