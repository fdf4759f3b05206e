# shellcheck shell=sh
# Faults that only the kernel's log and the BMC tell of, as the agent sees them from inside its unit.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh
# shellcheck source=tests/labs/hardware/guest/systemd.sh
. /in/systemd.sh
cd /out
systemd-sysusers
systemd-tmpfiles --create
echo token >/etc/nodewell/agent.token
printf '[pressure]\ncpu_some_warn = "off"\nio_full_warn = "off"\nio_full_fail = "off"\n[kernel]\ncorrected_warn = 1\n' >/etc/calm.toml
report='/usr/local/bin/nodewell-agent report --format json --policy /etc/calm.toml'
is_logged() { dmesg | grep -q "$1"; }

ip link set eth0 up
ip link set dummy0 up
rdma link add rxe0 type rxe netdev dummy0
echo on >/proc/sys/kernel/printk_devkmsg
echo '<0>mce: [Hardware Error]: CPU 0: Machine Check Exception: 5 Bank 1: be00000000800400' >/dev/kmsg
echo '<3>I/O error, dev sda, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2' >/dev/kmsg
report outside --policy /etc/calm.toml
run_instead nodewell-agent.service forged.json "$report"

# With an hour between samples, only an event can bring the next.
run_instead nodewell-agent.service watch.json "$report --for 1h --interval 1h" "$(printf 'Type=exec\nWatchdogSec=0')"
await grep 'so far: pass' log
agent=$(systemctl show --property MainPID --value nodewell-agent.service)
grep -E '^(Uid|CapEff|CapPrm):' "/proc/$agent/status" >privileges
grep '^flags:' "/proc/$agent/fdinfo/0" >>privileges

# More than the kernel's buffer holds, while the agent stands still.
kill -STOP "$agent"
for _ in $(seq 300); do printf '%0900d\n' 0 >/dev/kmsg; done
kill -CONT "$agent"

dd if=/dev/sdc of=/dev/null bs=512 skip=4660 count=1 iflag=direct 2>/dev/null || true
await grep 'so far: warn' log

# A card that may not master the bus sends nothing.
await grep -qx 1 /sys/class/net/eth0/carrier
ip address add 192.0.2.1/24 dev eth0
printf '\003' | dd of=/sys/class/net/eth0/device/config bs=1 seek=4 conv=notrunc 2>/dev/null
is_hung() {
  ping -q -c 100 -i 0.01 -W 1 -w 2 192.0.2.255 || true
  is_logged 'NETDEV WATCHDOG'
}
await is_hung
ip link set eth0 down

echo 1000 >/sys/block/nvme0n1/queue/io_timeout
lab nvme-speed 16384
dd if=/dev/nvme0n1 of=/dev/null bs=64k count=8 iflag=direct 2>/dev/null &
await is_logged 'timeout, reset controller'
lab nvme-speed 0
wait $! || true

echo 1 >/sys/devices/system/machinecheck/machinecheck0/check_interval
lab machine-check 0x9c00000000000090
await is_logged 'Bank 1: 9c'

ip link set dummy0 down
systemctl stop nodewell-agent.service

# A power supply fails and recovers, another fails, and memory has an uncorrected error.
for event in '0x08 0x30 0x6f' '0x08 0x30 0xef' '0x08 0x31 0x6f' '0x0c 0x53 0x6f'; do
  # shellcheck disable=SC2086 # it is three bytes
  ipmitool raw 0x0a 0x44 0 0 2 0 0 0 0 0x20 0 4 $event 1 0xff 0xff >/dev/null
done
ipmitool sel list >bmc-log
systemctl start nodewell-platform-dump.service
run_instead nodewell-nvml-dump.service nvml-dump '/usr/local/bin/nodewell-nvml-dump --library /usr/local/libnvidia-ml.so.1' \
  "$(printf '[Unit]\nConditionPathExists=')"
# As the chart's pod does it, for an agent that cannot open the device.
nodewell-agent kernel-log-dump >/dev/null
report dumped --policy /etc/calm.toml
