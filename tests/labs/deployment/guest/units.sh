# shellcheck shell=sh
# Reports from inside the agent's unit and from outside it, before and after the SMART dump.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh
# shellcheck source=tests/labs/hardware/guest/systemd.sh
. /in/systemd.sh
cd /out

keep timer-at-first-boot systemctl is-enabled nodewell-smart-dump.timer
systemd-sysusers
systemd-tmpfiles --create
echo token >/etc/nodewell/agent.token

report='/usr/local/bin/nodewell-agent report --format json'
inside() { run_instead nodewell-agent.service "$1" "$report" "${2:-}"; }
outside() {
  # shellcheck disable=SC2086 # it is several words
  keep "$1" /usr/local/bin/setpriv --reuid nodewell-agent --regid nodewell-agent --init-groups $report
}

outside outside
inside inside
inside with-protect-clock ProtectClock=yes

systemctl enable --now nodewell-smart-dump.timer
await test -s /run/nodewell/smart/nvme0/status -a -s /run/nodewell/smart/sda/status
await sh -c 'systemctl show -p ActiveState nodewell-smart-dump.service | grep -q =inactive'
systemctl stop nodewell-smart-dump.timer
outside outside-dumped
inside inside-dumped

cat >/run/writable.sh <<'SCRIPT'
for folder in / /dev /dev/shm /etc /home /run /run/nodewell /run/nodewell/smart /tmp /var/lib /var/tmp; do
  if touch $folder/probe 2>/dev/null; then echo $folder; fi
done
SCRIPT
run_instead nodewell-smart-dump.service writable '/bin/sh /run/writable.sh'
readlink /proc/self/ns/net >our-network
run_instead nodewell-smart-dump.service its-network '/bin/readlink /proc/self/ns/net'

# With the mounts and flags of the chart's second DaemonSet. It writes again what is deleted.
mkdir -p /run/host/dev /run/host/sys /run/host/run/nodewell/smart
for folder in dev sys; do
  mount --bind /$folder /run/host/$folder
  mount -o remount,bind,ro /run/host/$folder
done
mount --bind /run/nodewell/smart /run/host/run/nodewell/smart
nodewell-agent smart-dump --root=/run/host --every=1s >dumps &
await test -s dumps
kill -STOP $!
rm -r /run/nodewell/smart/*
kill -CONT $!
await test -s /run/nodewell/smart/nvme0/status -a -s /run/nodewell/smart/sda/status
kill $!
outside dumped-as-in-a-pod
