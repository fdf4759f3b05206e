#!/bin/sh
# Compiles the binaries of a release into OUT, for this machine's architecture.
#
#   build.sh OUT [aggregator] [agent] [static] [nvml] [transfer]      default: all
#
#   aggregator  OUT/nodewell
#   agent       OUT/nodewell-agent, with udev. It needs libudev-dev and pkg-config
#   static      OUT/nodewell-agent-static, which needs no library
#   nvml        OUT/nodewell-nvml-dump
#   transfer    OUT/nodewell-transfer, which needs no library
#
#   PROFILE     cargo's profile (default: dist, and dist-agent for the agent). `dev` is quick
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/common.sh"

case ${1:--} in -*) usage ;; esac
out=$(realpath -m "$1")
shift
[ $# != 0 ] || set -- aggregator agent static nvml transfer
cd "$here/.."

# Dependencies are shared with other builds, but no binary of theirs is replaced.
export CARGO_BUILD_BUILD_DIR="${CARGO_BUILD_BUILD_DIR:-${CARGO_TARGET_DIR:-target}}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/packaging"

# compile FILE PACKAGE PROFILE CARGO-FLAG...: one package at a time, so that it gets no other's features.
compile() {
  file=$1 package=$2 profile=${PROFILE:-$3}
  shift 3
  folder=$CARGO_TARGET_DIR/$profile
  [ "$profile" != dev ] || folder=$CARGO_TARGET_DIR/debug
  cargo rustc --locked --profile "$profile" --package "$package" --bin "$package" "$@"
  install -D --strip "$folder/$package" "$out/$file"
}

for binary; do
  case $binary in
    aggregator) compile nodewell nodewell dist ;;
    agent) compile nodewell-agent nodewell-agent dist-agent --features udev -- -C "link-arg=-T$here/agent.ld" ;;
    nvml) compile nodewell-nvml-dump nodewell-nvml-dump dist-agent ;;
    transfer) compile nodewell-transfer nodewell-transfer dist -- -C target-feature=+crt-static ;;
    static)
      # Packed, its relocations take 4 kB and not 250. The glibc that is linked in must be 2.36 or newer.
      compile nodewell-agent-static nodewell-agent dist-agent -- -C target-feature=+crt-static \
        -C link-arg=-Wl,-z,pack-relative-relocs -C "link-arg=-T$here/agent.ld"
      ;;
    *) usage ;;
  esac
done
