# shellcheck shell=sh
# Boots systemd on what is mounted at /mnt, with what is staged in /in/stage. Source it.

copy_root() {
  cp -a /bin /etc /lib /lib64 /usr /in/stage/usr /mnt/
  cd /mnt || exit
  mkdir -p dev etc/systemd/system home in out proc run sys tmp var/lib var/tmp
  cp /in/*.sh in/
  mount --bind /out out
  mount --bind /dev dev
}

# run_under_systemd SCRIPT: as a service, until it ends.
run_under_systemd() {
  for target in sysinit basic multi-user timers shutdown; do
    echo '[Unit]' >etc/systemd/system/$target.target
  done
  cat >etc/systemd/system/lab.service <<UNIT
[Service]
Environment=PATH=/usr/local/bin:/bin
ExecStart=/bin/sh $1
ExecStopPost=/bin/sh -c 'echo \$SERVICE_RESULT >/out/result'
StandardOutput=append:/out/log
UNIT
  printf '[Manager]\nDefaultStandardOutput=null\n' >etc/systemd/system.conf

  unshare -m -p -f sh -c 'mount --move . / && exec chroot . /usr/local/bin/systemd --unit=lab.service --log-target=console' &
  until [ -s /out/result ]; do
    kill -0 $!
    sleep 0.5
  done
  grep -qx success /out/result || { cat /out/log && return 1; }
}

# run_instead UNIT NAME COMMAND [SETTING]: the unit as it is shipped, but for its command.
run_instead() {
  mkdir -p "/run/systemd/system/$1.d"
  printf '%s\n' '[Service]' Type=oneshot Restart=no 'SuccessExitStatus=1 2' ExecStart= "ExecStart=$3" \
    "StandardOutput=truncate:/out/$2" StandardError=append:/out/log "${4:-}" >"/run/systemd/system/$1.d/lab.conf"
  systemctl daemon-reload
  systemctl start "$1"
}
