# shellcheck shell=bash
# What each lab's script shares. Source it.

LABS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# Programs and kernels that were fetched, kept from run to run.
LAB_CACHE=${LAB_CACHE:-/var/cache/nodewell-labs}
export LABS LAB_CACHE PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$LAB_CACHE"

# alone CMD...: two labs may run at once, and a package manager refuses a second caller.
alone() { flock --close "$LAB_CACHE/install.lock" "$@"; }

# need_packages DEBIAN-PACKAGE...
need_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  alone apt-get update -qq
  DEBIAN_FRONTEND=noninteractive alone apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# need_unpacked PACKAGE: its files under $LAB_CACHE/PACKAGE, for one that would start a service.
need_unpacked() {
  local dir
  [[ ! -d $LAB_CACHE/$1 ]] || return 0
  dir=$(mktemp -d -p "$LAB_CACHE")
  alone apt-get update -qq
  (cd "$dir" && alone apt-get download -qq -o APT::Sandbox::User=root "$1" && dpkg-deb -x ./*.deb files)
  mv -T "$dir/files" "$LAB_CACHE/$1" || [[ -d $LAB_CACHE/$1 ]]
  rm -r "$dir"
}

# need_builder: from now on, the images include one with buildah and a registry.
need_builder() {
  need_packages buildah
  need_unpacked docker-registry
  export LAB_REGISTRY=$LAB_CACHE/docker-registry/usr/bin/docker-registry
}

# need_conda NAME PROGRAM CONDA-FORGE-PACKAGE...: installs into $LAB_CACHE/NAME unless it has PROGRAM.
need_conda() {
  # Tested under the lock, since another lab may be installing it.
  # shellcheck disable=SC2016 # the inner shell expands them
  alone sh -c 'test -x "$0" || "$@"' "$LAB_CACHE/$1/bin/$2" \
    micromamba create -y -q -p "$LAB_CACHE/$1" -c conda-forge "${@:3}"
}

# need_store PROFILE: SeaweedFS, and from now on the images include the transfer helper.
need_store() {
  need_conda seaweedfs weed seaweedfs=4
  local out
  out=$(realpath -m "${CARGO_TARGET_DIR:-$LABS/../../target}/packaging/$1-static")
  PROFILE=$1 "$LABS/../../packaging/build.sh" "$out" transfer
  export LAB_WEED=$LAB_CACHE/seaweedfs/bin/weed LAB_TRANSFER=$out/nodewell-transfer
}

# need_python: with NVIDIA's binding, a linter and a type checker.
need_python() { need_conda python mypy python=3.13 nvidia-ml-py=13 ruff=0.14 mypy=1; }

# with_cluster NODES CMD...: runs CMD inside a new cluster's network, with KUBECONFIG set to its admin's.
# LAB_KUBERNETES is its version.
with_cluster() {
  local version=${LAB_KUBERNETES:-1.34}
  local folder=kubernetes${LAB_KUBERNETES:+-$version}
  # Docker's own packages may already supply these two, and conflict with Debian's.
  command -v containerd >/dev/null || need_packages containerd
  command -v runc >/dev/null || need_packages runc
  need_packages containernetworking-plugins iproute2 iptables busybox-static openssl
  need_conda "$folder" kubelet kubernetes-{server,node,client}="$version" etcd
  LAB_DIR=$(mktemp -d /var/tmp/nodewell-cluster.XXXXXX)
  export LAB_DIR LAB_NAME=nodewell-${LAB_DIR##*.} LAB_BIN=$LAB_CACHE/$folder/bin
  trap '"$LABS/cluster.sh" down' EXIT
  "$LABS/cluster.sh" up "$1"
  "$LABS/cluster.sh" exec "${@:2}" || { echo "lab: the cluster's logs are in $LAB_DIR/logs" >&2; return 1; }
  "$LABS/cluster.sh" down
  rm -rf "$LAB_DIR"
}
