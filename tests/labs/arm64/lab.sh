#!/usr/bin/env bash
# The static agent, built for arm64 and run by QEMU's emulation of that CPU.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

# Debian's compiler, since Debian also has its standard library for arm64.
need_packages rustc-web gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
version=$(dpkg-query -Wf '${Version}' rustc-web)
std=$LAB_CACHE/arm64-std-$version
if [[ ! -d $std ]]; then
  # With lists of its own, so that this machine gains no architecture.
  work=$(mktemp -d -p "$LAB_CACHE")
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64
    -o Dir::State::Lists="$work" -o Dir::Cache="$work" -o APT::Sandbox::User=root)
  (cd "$work" && "${apt[@]}" update && "${apt[@]}" download "libstd-rust-web-dev=$version" && dpkg-deb -x ./*.deb files)
  mv -T "$work/files" "$std"
  rm -r "$work"
fi

target=aarch64-unknown-linux-gnu
folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/arm64")
RUSTC=/usr/bin/rustc CARGO_PROFILE_DEV_DEBUG=false \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="--sysroot $std/usr -C target-feature=+crt-static -C link-arg=-T$PWD/packaging/agent.ld" \
  cargo build --quiet --locked --package nodewell-agent --target $target --target-dir "$folder"
LAB_AGENT=$folder/$target/debug/nodewell-agent "$@"
