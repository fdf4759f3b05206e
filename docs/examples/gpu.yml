on:
  schedule: {cron: "@daily"}
  asked:
    inputs: {GPUS: {default: 2, options: [1, 2, 8]}}
image: pytorch/pytorch:2.8.0-cuda12.8-cudnn9-runtime
needs: {gpu: nvidia, gpus: "${{ inputs.GPUS }}", gpu_memory: 40GiB, arch: amd64}
resources: {cpu: 8, memory: 64GiB, shm: 16GiB}
concurrency: gpu-tests
timeout: 2h
steps:
  # With 75, a driver that does not answer is no red for the commit.
  - run: nvidia-smi --list-gpus || exit 75
  - run: torchrun --standalone --nproc-per-node="$GPUS" tests/distributed.py
