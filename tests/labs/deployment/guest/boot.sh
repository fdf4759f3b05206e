# shellcheck shell=sh
# Moves the guest on to an ext4 root with the staged agent, and boots systemd there to run units.sh.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh

for disk in nvme0n1 sdb; do /usr/local/bin/mkfs.ext4 -q /dev/$disk; done
mount /dev/nvme0n1 /mnt
cp -a /bin /etc /lib /lib64 /usr /in/stage/usr /mnt/
cd /mnt
mkdir -p dev etc/systemd/system home in out proc run sys tmp var/lib var/tmp
cp /in/*.sh in/
mount /dev/sdb home
mount --bind /out out
mount --bind /dev dev

for target in sysinit basic multi-user timers shutdown; do
  echo '[Unit]' >etc/systemd/system/$target.target
done
cat >etc/systemd/system/lab.service <<'UNIT'
[Service]
Environment=PATH=/usr/local/bin:/bin
ExecStart=/bin/sh /in/units.sh
ExecStopPost=/bin/sh -c 'echo $SERVICE_RESULT >/out/result'
StandardOutput=append:/out/log
UNIT
printf '[Manager]\nDefaultStandardOutput=null\n' >etc/systemd/system.conf

unshare -m -p -f sh -c 'mount --move . / && exec chroot . /usr/local/bin/systemd --unit=lab.service --log-target=console' &
until [ -s /out/result ]; do
  kill -0 $!
  sleep 0.5
done
grep -qx success /out/result
