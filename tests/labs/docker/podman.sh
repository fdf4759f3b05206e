#!/usr/bin/env bash
# podman.sh DIR: serves Podman's Docker API at DIR/podman.sock, with the images DIR/*.tar.
# Its bridge, mounts and processes are in namespaces of their own, so SIGKILL ends all of it.
set -euo pipefail

[[ ${2:-} == inside ]] || exec unshare --net --pid --kill-child --mount-proc "$0" "$1" inside
for folder in /dev/shm /run /var/lib; do mount -t tmpfs tmpfs "$folder"; done
cd "$1"  # conmon marks a kill for memory with a file here
export CONTAINERS_CONF=$1/containers.conf
cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]  # raising them takes CAP_SYS_RESOURCE
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
END
podman=(podman --root "$1/podman" --runroot "$1/podman-run" --tmpdir "$1/podman-tmp" --storage-driver vfs)
for image in busybox builder foreign no-sh nobody web; do "${podman[@]}" load --quiet --input "$1/$image.tar"; done
"${podman[@]}" system service --time 0 "unix://$1/podman.sock" &
wait $!  # PID 1 also reaps orphans
