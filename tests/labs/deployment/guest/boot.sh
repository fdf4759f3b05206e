# shellcheck shell=sh
# Moves the guest on to an ext4 root with the staged agent, and boots systemd there to run units.sh.
set -e
# shellcheck source=tests/labs/hardware/guest/systemd.sh
. /in/systemd.sh

for disk in nvme0n1 sdb; do /usr/local/bin/mkfs.ext4 -q /dev/$disk; done
mount /dev/nvme0n1 /mnt
copy_root
mount /dev/sdb home
run_under_systemd /in/units.sh
