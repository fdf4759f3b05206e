# Checks a node's CPUs, memory and disk against known answers. Copy it to .nodewell/workflows/ of a
# repository, and name it as the `proof` of a [[group]]. Any image with coreutils or busybox, and gzip, will do.
on: asked
timeout: 15m
shell: sh
resources: {memory: 1GiB}
env:
  # The SHA-256 of `seq 1 1000000`, and of 39 such blocks, which are 256 MiB.
  ONE_BLOCK: 90433fcbd9e16297e6a7c1dacb1056394743194776e52f78ebf0a44b80b6b14f
  ALL_BLOCKS: 1ccaea19ed4b8873be5f0a11c3e9432386b92de2d639ca7416d8c0372f76d3d0
steps:
  - name: cpu
    run: |
      seq 1 1000000 >block
      workers=
      for worker in $(seq "$(nproc)"); do
        for round in 1 2 3; do
          gzip <block | gzip -d | sha256sum | grep -q "^$ONE_BLOCK" ||
            { echo "worker $worker got a wrong answer in round $round"; exit 1; }
        done &
        workers="$workers $!"
      done
      for worker in $workers; do wait "$worker"; done
  - name: memory
    # Reading from a pipe, tail holds all of it in memory before it gives any back.
    run: |
      for _ in $(seq 39); do cat block; done | tail -c 268666944 | sha256sum | grep -q "^$ALL_BLOCKS" ||
        { echo "what was read from memory is not what was written"; exit 1; }
  - name: disk
    # Direct reads go past the page cache. A filesystem that is in memory has none.
    run: |
      for _ in $(seq 39); do cat block; done | dd of=blocks bs=1M conv=fsync
      direct=iflag=direct
      dd if=blocks of=/dev/null bs=1M count=1 $direct 2>/dev/null ||
        { direct=; echo "this filesystem has no direct reads, so the page cache may answer"; }
      dd if=blocks bs=1M $direct | sha256sum | grep -q "^$ALL_BLOCKS" ||
        { echo "what was read from the disk is not what was written"; exit 1; }
      rm blocks
