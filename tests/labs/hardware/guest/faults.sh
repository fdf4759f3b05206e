# shellcheck shell=sh
# Faults that the kernel itself finds, and how soon a watching agent shows them.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh

/usr/local/bin/mke2fs -q -t ext4 /dev/nvme0n1
mount -t ext4 /dev/nvme0n1 /mnt
modprobe raid1
mdadm --create /dev/md0 --quiet --run --assume-clean --level 1 --raid-devices 2 /dev/sda /dev/sdb

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/run
echo 8M >/sys/fs/cgroup/run/memory.max
echo 0 >/sys/fs/cgroup/run/memory.swap.max
sh -c 'echo $$ >/sys/fs/cgroup/run/cgroup.procs; exec tail /dev/zero' || true

# Starting programs on one emulated CPU is a stall in itself.
printf '[pressure]\ncpu_some_warn = "off"\nio_full_warn = "off"\n' >/tmp/calm.toml
report sound --policy /tmp/calm.toml
stat -f -c '%a %S' /mnt >free-blocks

# With an hour between samples, only an event can bring the next.
cpu_stall() { sed -n 's/^some.*avg60=\([0-9]*\).*/\1/p' /proc/pressure/cpu; }
limit=$(($(cpu_stall) + 12))
printf '[pressure]\ncpu_some_warn = %s\nio_full_warn = "off"\n' "$limit" >/tmp/policy.toml
/usr/local/bin/setpriv --reuid 1000 --regid 1000 --clear-groups nodewell-agent report --format json \
  --policy /tmp/policy.toml --for 1h --interval 1h >watch.json 2>progress &
agent=$!
await grep 'so far: pass' progress

nice -n 19 sh -c 'while :; do :; done' &
first=$!
nice -n 19 sh -c 'while :; do :; done' &
second=$!
is_stalled() { [ "$(cpu_stall)" -ge "$limit" ]; }
await is_stalled
seconds_since_boot >stall
await grep 'so far: warn' progress
seconds_since_boot >>stall
kill "$first" "$second"

lab unplug scsi
await test ! -e /sys/block/sdb
seconds_since_boot >unplug
await grep 'so far: fail' progress
seconds_since_boot >>unplug
kill "$agent"
keep watch wait "$agent"

echo lab >/sys/fs/ext4/nvme0n1/trigger_fs_error
await grep -qx 1 /sys/fs/ext4/nvme0n1/errors_count
report damaged
lab unplug nvme
await test ! -e /sys/class/nvme/nvme0
report unplugged --baseline sound.json
