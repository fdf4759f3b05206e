#!/usr/bin/env bash
# Loads one NVIDIA GPU, as GPU_LOAD of burn-in.sh. Needs nvidia-smi, and gpu_burn of the gpu-burn
# project on the PATH, with its compiled kernel beside it.
set -euo pipefail
: "${GPU_ADDRESS:?burn-in.sh sets it}" "${GPU_SECONDS:?}" "${GPU_BUSY_FILE:?}"

grep -q 0x10de "${NODEWELL_AGENT_ROOT:-}/sys/bus/pci/devices/$GPU_ADDRESS/vendor" || exit 0
program=$(command -v gpu_burn) || { echo "install gpu_burn" >&2; exit 1; }
ask() { nvidia-smi --id="$GPU_ADDRESS" --format=csv,noheader,nounits --query-gpu="$1"; }
uuid=$(ask uuid)

# The kernel has no counter of this GPU's load, so the driver's own is passed on to the agent.
while :; do
  ask utilization.gpu,temperature.gpu >"$GPU_BUSY_FILE.new" && mv "$GPU_BUSY_FILE.new" "$GPU_BUSY_FILE"
  sleep 1
done &
trap 'kill $!' EXIT

# gpu_burn reports wrong results only in its last line.
cd "$(dirname "$(realpath "$program")")"
verdict=$(CUDA_VISIBLE_DEVICES=$uuid "$program" "$GPU_SECONDS" | tee -a /dev/stderr | tail -n 1)
[[ $verdict == *": OK" ]]
