# shellcheck shell=sh
# Filesystems, paths and links that fail while the mount table and the bond still look sound.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh

for module in loop xfs btrfs dm-round-robin virtio_net; do modprobe "$module"; done
mkdir /xfs /ext4 /btrfs /scratch

# XFS wants more room than any of the disks has.
truncate -s 320M /xfs.img
mkfs.xfs -q /xfs.img
mount -t xfs -o loop /xfs.img /xfs
/usr/local/bin/mke2fs -q -t ext4 /dev/nvme0n1
mount -t ext4 /dev/nvme0n1 /ext4
mkfs.btrfs -q --mixed -d raid1 -m raid1 /dev/sda /dev/sdb
mount -t btrfs /dev/sda /btrfs
mount -t tmpfs -o size=1m tmpfs /scratch

# The second member has had no cable since before the bond was made.
lab link net1 off
modprobe bonding mode=active-backup miimon=100
ip link set bond0 up
for member in eth0 eth1; do echo "+$member" >/sys/class/net/bond0/bonding/slaves; done
await grep -qx up /sys/class/net/eth0/bonding_slave/mii_status
await grep -qx down /sys/class/net/eth1/bonding_slave/mii_status
cat /sys/class/net/bond0/operstate >bond-state
report before

lab link net1 on
await grep -qx up /sys/class/net/eth1/bonding_slave/mii_status
xfs_io -x -c shutdown /xfs
xfs_io -x -c shutdown /ext4
cat /dev/zero >/scratch/full 2>/dev/null || true
lab unplug scsi
await test ! -e /sys/block/sdb
cat /proc/1/mountinfo >mounts
report after

umount /btrfs
btrfs device scan --forget
mount -t btrfs -o degraded /dev/sda /btrfs
report degraded
umount /btrfs

# Two disks stand in for two paths to one.
modprobe ata_piix
await test -e /dev/sdb
dmsetup create mpatha --noudevsync --uuid mpath-lab \
  --table '0 2048 multipath 0 0 1 1 round-robin 0 2 1 /dev/sda 1 /dev/sdb 1'
report two-paths
echo offline >/sys/block/sdb/device/state
report one-path

# The kubelet's limit for all pods, with a pod that has none of its own.
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/kubepods.slice/pod
echo +memory >/sys/fs/cgroup/kubepods.slice/cgroup.subtree_control
echo 8M >/sys/fs/cgroup/kubepods.slice/memory.max
echo 0 >/sys/fs/cgroup/kubepods.slice/memory.swap.max
sh -c 'echo $$ >/sys/fs/cgroup/kubepods.slice/pod/cgroup.procs; exec tail /dev/zero' || true
report pods-full
