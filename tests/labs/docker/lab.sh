#!/usr/bin/env bash
# Runs as containers of a real Docker engine and of Podman, with images built here.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
# shellcheck source=tests/labs/images.sh
source "$LABS/images.sh"

need_packages busybox-static git-lfs
command -v dockerd >/dev/null || need_packages docker.io

work=$(mktemp -d) engine='' podman=''
clean_up() {
  if [[ -n $podman ]]; then
    kill -s KILL "$podman"
    wait "$podman" 2>/dev/null || true
  fi
  if [[ -n $engine ]]; then
    kill "$engine"
    wait "$engine" || true
  fi
  rm -rf "$work"
}
trap clean_up EXIT

if ! docker info >/dev/null 2>&1; then
  dockerd >"$work/engine.log" 2>&1 &
  engine=$!
  until docker info >/dev/null 2>&1; do
    kill -0 "$engine" || { cat "$work/engine.log" >&2; exit 1; }
    sleep 0.3
  done
fi
# The labs that only borrow the engine need neither a builder nor Podman.
[[ -n ${LAB_HAS_DOCKER:-} ]] || { need_packages podman; need_builder; }
FOREIGN_ARCH=s390x make_images "$work"
for image in "$work"/*.tar; do docker load --quiet --input "$image"; done
if [[ -z ${LAB_HAS_DOCKER:-} ]]; then
  export LAB_PODMAN=unix://$work/podman.sock
  "$LABS/docker/podman.sh" "$work" >"$work/podman.log" 2>&1 &
  podman=$!
  until DOCKER_HOST=$LAB_PODMAN docker version >/dev/null 2>&1; do
    kill -0 "$podman" || { cat "$work/podman.log" >&2; exit 1; }
    sleep 0.3
  done
fi
RUST_TEST_THREADS=4 "$@"
