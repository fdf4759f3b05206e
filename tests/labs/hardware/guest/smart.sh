# shellcheck shell=sh
# SMART from each of its four sources.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh

# QEMU's own SCSI disk has no log pages. This one has.
modprobe scsi_debug dev_size_mb=8
await test -b /dev/sdc
smartctl -t short /dev/sda >/dev/null

report plain
keep refused-dump as_user nodewell-agent smart-dump --out /tmp/mine
keep as-root.json nodewell-agent report --format json
lab nvme-warning 2
report hot
lab nvme-warning 0

dump() (
  umask 077
  /usr/local/bin/setpriv --bounding-set -all,+sys_admin,+sys_rawio nodewell-agent smart-dump
)
keep dump dump
report dumped
for disk in nvme0 sda sdc; do keep "smartctl-$disk.json" smartctl --json -a "/dev/$disk"; done
as_user nodewell-agent snapshot /out/snapshot.tar.gz
nodewell-agent snapshot --anonymize /out/anonymous.tar.gz

lab nvme-warning 8
power=/sys/block/sdc/device/power
echo 0 >$power/autosuspend_delay_ms
echo auto >$power/control
await grep -qx suspended $power/runtime_status
cp $power/runtime_active_time awake-before
dump
report read-only
cp $power/runtime_active_time awake-after
lab nvme-warning 0

rm -r /run/nodewell
# udisks2 asks for the registers with each read, and QEMU's AHCI shows them as an error.
modprobe ata_piix
await test -b /dev/sdd
keep smartctl-sdd.json smartctl --json -a /dev/sdd
mkdir -p /lib/udev/rules.d /run/dbus /run/udev /var/lib/udisks2
ln -s /run /var/run
ln -s /usr/local/bin/ata_id /usr/local/bin/scsi_id /lib/udev/
cp /in/*.rules /lib/udev/rules.d/
ln -s udevadm /usr/local/bin/systemd-udevd
systemd-udevd >udevd.log 2>&1 &
await udevadm control --ping
udevadm trigger --action add /dev/sdd
await grep -rq ID_ATA_FEATURE_SET_SMART /run/udev/data
# Debian's policy for udisks2, on a bus that otherwise allows what the system bus does.
cat >/etc/bus.conf <<'CONFIG'
<busconfig>
  <type>system</type>
  <auth>EXTERNAL</auth>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <policy context="default">
    <allow user="*"/>
    <allow send_type="signal"/>
    <allow send_requested_reply="true" send_type="method_return"/>
    <allow send_requested_reply="true" send_type="error"/>
    <allow send_destination="org.freedesktop.DBus"/>
    <allow receive_sender="*"/>
  </policy>
  <include>/in/org.freedesktop.UDisks2.conf</include>
</busconfig>
CONFIG
dbus-daemon --config-file /etc/bus.conf --nofork &
await test -S /run/dbus/system_bus_socket
udisksd >udisksd.log 2>&1 &
is_read_by_udisks() {
  report udisks && grep -q udisks2 udisks.json
}
await grep -q 'Acquired the name' udisksd.log
await is_read_by_udisks
