#!/usr/bin/env bash
# Loads one AMD GPU, as GPU_LOAD of burn-in.sh. Needs rvs, of the ROCm Validation Suite. The kernel
# counts this GPU's load itself.
set -euo pipefail
: "${GPU_ADDRESS:?burn-in.sh sets it}" "${GPU_SECONDS:?}"

sys=${NODEWELL_AGENT_ROOT:-}/sys
grep -q 0x1002 "$sys/bus/pci/devices/$GPU_ADDRESS/vendor" || exit 0

# rvs knows a GPU by its id in the compute driver, which shares the GPU's render node.
render=("$sys/bus/pci/devices/$GPU_ADDRESS"/drm/renderD*)
node=$(grep -lx "drm_render_minor ${render[0]##*renderD}" "$sys"/class/kfd/kfd/topology/nodes/*/properties) ||
  { echo "$GPU_ADDRESS has no compute node" >&2; exit 1; }

config=$(mktemp)
trap 'rm -f "$config"' EXIT
cat >"$config" <<CONFIG
actions:
- name: burn-in
  module: gst
  device: $(<"${node%/*}/gpu_id")
  duration: $((GPU_SECONDS * 1000))
  copy_matrix: false
  target_stress: 1
  ops_type: sgemm
  matrix_size_a: 8640
  matrix_size_b: 8640
  matrix_size_c: 8640
  lda: 8640
  ldb: 8640
  ldc: 8640
CONFIG
PATH=$PATH:/opt/rocm/bin rvs -c "$config"
