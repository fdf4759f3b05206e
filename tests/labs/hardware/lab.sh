#!/usr/bin/env bash
# The agent on a real kernel with emulated disks and GPUs, beside smartctl and udisks2.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages qemu-system-x86 busybox-static cpio kmod xz-utils binutils e2fsprogs dbus-daemon \
  libatasmart4 libblockdev2 libgudev-1.0-0 libpolkit-agent-1-0 libudisks2-0 \
  xfsprogs btrfs-progs dmsetup systemd ipmitool iproute2
need_python

export LAB_DIR=$LAB_CACHE/hardware
if [[ ! -d $LAB_DIR/tools ]]; then
  alone apt-get update -qq
  # Only unpacked: installed, their daemons would start on this machine and look at its disks.
  downloads=$(mktemp -d)
  (cd "$downloads" && alone apt-get -qq -o APT::Sandbox::User=root download mdadm smartmontools udev udisks2)
  for package in "$downloads"/*.deb; do dpkg-deb -x "$package" "$downloads/tools"; done
  kernel=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
  "$LABS/hardware/vm.sh" fetch "$kernel"
  mv "$downloads/tools" "$LAB_DIR/tools"
  rm -r "$downloads"
fi
# The tests only wait for the guests, which boot side by side.
RUST_TEST_THREADS=32 "$@"
