# shellcheck shell=bash
# Debian images for Docker, bootstrapped from Debian's packages. Source it after common.sh.

# What the aggregator's image starts from, and a host that boots systemd.
BASE_IMAGE=127.0.0.1:5000/lab/debian:12
HOST_IMAGE=127.0.0.1:5000/lab/debian-host:12
export BASE_IMAGE HOST_IMAGE

# need_packaging_tools: what the packaging scripts run, and both images.
need_packaging_tools() {
  need_packages binutils debhelper dpkg-dev mmdebstrap
  need_conda helm helm kubernetes-helm=4
  PATH=$PATH:$LAB_CACHE/helm/bin
  # Unoptimised binaries are large, and xz would take a minute over them.
  export DPKG_DEB_COMPRESSOR_TYPE=gzip DPKG_DEB_COMPRESSOR_LEVEL=1
  docker image inspect "$BASE_IMAGE" "$HOST_IMAGE" >/dev/null 2>&1 || make_debian_images
}

# shellcheck disable=SC2016 # mmdebstrap gives each hook the new root as $1
make_debian_images() {
  local dir host_packages='ansible-core cloud-init curl dbus procps systemd-sysv'
  dir=$(mktemp -d)
  mmdebstrap --quiet --variant=apt --include=ca-certificates,git,git-lfs,openssh-client,tini \
    --dpkgopt=force-unsafe-io \
    --customize-hook='tar -C "$1" --one-file-system --exclude=./var/cache/apt -cf '"$dir/base.tar ." \
    --customize-hook='chroot "$1" apt-get install -y -qq --no-install-recommends '"$host_packages >/dev/null" \
    bookworm "$dir/host.tar"
  docker import "$dir/base.tar" "$BASE_IMAGE"
  docker import "$dir/host.tar" "$HOST_IMAGE"
  rm -r "$dir"
}

# with_docker SCRIPT ARG...: unless it was called this way, runs SCRIPT again with the Docker lab up.
with_docker() {
  [[ -n ${LAB_HAS_DOCKER:-} ]] || LAB_HAS_DOCKER=1 exec bash "$LABS/docker/lab.sh" bash "$@"
}
