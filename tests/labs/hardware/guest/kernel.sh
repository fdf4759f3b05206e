# shellcheck shell=sh
# Loads the drivers of what kernel-faults.sh breaks, and runs that under systemd.
set -e
# shellcheck source=tests/labs/hardware/guest/systemd.sh
. /in/systemd.sh

for module in e1000e ipmi_si ipmi_devintf crc32_generic rdma_rxe dummy; do modprobe $module; done
# Its reads fail around one sector.
modprobe scsi_debug opts=2
mount -t tmpfs -o mode=755 root /mnt
copy_root
run_under_systemd /in/kernel-faults.sh
