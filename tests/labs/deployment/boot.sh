#!/bin/sh
# Makes systemd the PID 1 of a container, which must leave the machine alone.
#
# Docker keeps /proc/sys and /sys read-only, allows no device, and grants no CAP_SYS_TIME.
set -e

for unit in getty.target systemd-binfmt.service systemd-modules-load.service systemd-pstore.service \
  systemd-random-seed.service systemd-remount-fs.service systemd-sysctl.service \
  dev-hugepages.mount dev-mqueue.mount proc-sys-fs-binfmt_misc.automount sys-fs-fuse-connections.mount \
  sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
  apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer; do
  ln -sf /dev/null "/etc/systemd/system/$unit"
done
touch /etc/cloud/cloud-init.disabled

# Each of these shows only the container's own cgroup.
for hierarchy in systemd memory pids; do mount -o remount,bind,rw "/sys/fs/cgroup/$hierarchy"; done
mount --make-rshared /
export container=docker
exec /lib/systemd/systemd
