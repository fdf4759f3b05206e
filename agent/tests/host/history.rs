//! What a daemon knows that one report cannot.

use std::time::Duration;

use nodewell_agent::monitor::{Monitor, MonitorArgs};
use nodewell_proto::Grade::{Fail, Pass, Unknown, Warn};
use nodewell_proto::{Acknowledgement, Verdict};

use crate::host::Host;
use crate::pages::{NVME_DUMP, Nvme, SOUND};

const GPU: &str = "0000:03:00.0";
const NODES: [&str; 2] = ["card0", "renderD128"];

#[test]
fn a_vanished_gpu_fails_over_a_restart_until_it_is_acknowledged() {
    let host = Host::bare();
    let device = host.add_amd_gpu(GPU, &NODES);
    let mut first = host.watch();
    first.sample().has_no_alarm();
    host.remove(&device);

    let mut second = host.watch();
    second.sample().has_no_alarm();
    second.assessor.restore(first.assessor.memory());
    let gone = second.sample().is("gpu.driver", "card0", Fail, "was there and is gone").clone();
    second.acknowledge(&gone);
    second.sample().is("gpu.driver", "card0", Pass, "acknowledged");

    host.add_amd_gpu(GPU, &NODES);
    second.sample().has_no_alarm();
    host.remove(&device);
    second.sample().is("gpu.driver", "card0", Fail, "gone");
}

#[test]
fn history_follows_a_device_whose_name_moves() {
    let host = Host::with_nvme(Nvme { media_errors: 1, ..SOUND });
    let device = host.add_amd_gpu(GPU, &NODES);
    let mut watch = host.watch();
    watch.sample();

    host.remove(&device);
    host.add_amd_gpu("0000:05:00.0", &["card1", "renderD129"]);
    host.remove("sys/class/nvme/nvme0");
    host.add_nvme("nvme3", "0000:07:00.0", "LABNVME1");
    host.dump_nvme(Nvme { media_errors: 2, ..SOUND });
    std::fs::rename(host.path(NVME_DUMP), host.path("run/nodewell/smart/nvme3")).unwrap();
    host.write("proc/sys/kernel/random/boot_id", "second-boot\n");
    let graded = watch.sample();
    assert_eq!(
        (graded.subjects("gpu.driver"), graded.subjects("disk.smart")),
        (vec!["card1"], vec!["nvme3"])
    );
    graded.is("disk.smart", "nvme3", Fail, "1 of them new");
}

#[test]
fn a_pulled_disk_fails_until_another_takes_its_slot() {
    let host = Host::with_nvme(SOUND);
    host.add_scsi("sda", "ata1", "ATA", "Z1");
    let mut watch = host.watch();
    watch.sample();
    host.remove("sys/block/sda");
    watch.sample().is("disk.smart", "sda", Fail, "(Z1) was there and is gone");
    host.add_scsi("sdb", "ata1", "ATA", "Z2");
    watch.sample().has_no_alarm();
}

#[test]
fn a_disk_that_is_back_no_longer_fails_although_its_health_cannot_be_read() {
    let host = Host::with_nvme(SOUND);
    host.add_scsi("sda", "ata1", "ATA", "Z1");
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "sda", Unknown, "");
    host.remove("sys/block/sda");
    watch.sample().is("disk.smart", "sda", Fail, "was there and is gone");
    let device = host.add_scsi("sda", "ata1", "ATA", "Z1");
    watch.sample().is("disk.smart", "sda", Unknown, "");

    host.fill(&device, &[("state", "offline")]);
    watch.sample().is("disk.smart", "sda", Fail, "offline");
    host.fill(&device, &[("state", "running")]);
    watch.sample().is("disk.smart", "sda", Unknown, "");
}

#[test]
fn a_device_is_not_gone_while_its_list_cannot_be_read() {
    let host = Host::with_nvme(SOUND);
    let mut watch = host.watch();
    watch.sample();
    host.remove("sys/class/nvme");
    host.link("sys/class/nvme", "nvme");
    let graded = watch.sample();
    graded.is("disk.smart", "", Unknown, "/sys/class/nvme");
    graded.has_no_alarm();
}

#[test]
fn the_kernels_counters_belong_to_one_boot() {
    let host = Host::bare();
    let errors = |corrected| {
        host.fill("sys/devices/system/edac/mc/mc0", &[("ce_count", corrected), ("ue_count", "0")])
    };
    errors("100");
    let mut watch = host.watch();
    watch.sample();
    errors("150");
    host.write("proc/sys/kernel/random/boot_id", "second-boot\n");
    watch.sample().has_no_alarm();
    errors("20");
    watch.sample().has_no_alarm();
    errors("30");
    watch.sample().is("memory.ecc", "mc0", Warn, "10 corrected errors");
}

#[test]
fn a_failure_that_cannot_be_read_stays_until_it_is_measured_or_acknowledged() {
    let host = Host::with_nvme(Nvme { warning: 8, ..SOUND });
    let mut first = host.watch();
    first.sample().is("disk.smart", "nvme0", Fail, "read-only");
    host.remove(NVME_DUMP);
    first.sample().is("disk.smart", "nvme0", Fail, "cannot be read now");

    let mut second = host.watch();
    second.assessor.restore(first.assessor.memory());
    let held = second.sample().is("disk.smart", "nvme0", Fail, "cannot be read now").clone();
    second.acknowledge(&held);
    second.sample().is("disk.smart", "nvme0", Unknown, "");

    host.dump_nvme(SOUND);
    first.sample().is("disk.smart", "nvme0", Pass, "");
}

#[test]
fn a_warning_from_another_sign_does_not_end_a_failure_that_cannot_be_read() {
    let host = Host::with_nvme(Nvme { warning: 8, ..SOUND });
    let controller = "sys/devices/system/edac/mc/mc0";
    let uncorrected = format!("{controller}/ue_count");
    host.fill(controller, &[("ce_count", "0"), ("ue_count", "1")]);
    let mut watch = host.watch();
    watch.sample();

    host.remove(NVME_DUMP);
    host.write("sys/class/nvme/nvme0/hwmon0/temp1_alarm", "1\n");
    host.fill(controller, &[("ce_count", "50")]);
    host.break_reads(&uncorrected);
    host.grade().is("disk.smart", "nvme0", Warn, "temperature alarm");
    let graded = watch.sample();
    graded.is("disk.smart", "nvme0", Fail, "cannot be read now");
    graded.is("memory.ecc", "mc0", Fail, "cannot be read now");

    host.dump_nvme(Nvme { warning: 2, ..SOUND });
    host.remove(&uncorrected);
    host.write(&uncorrected, "0\n");
    let graded = watch.sample();
    graded.is("disk.smart", "nvme0", Warn, "temperature");
    graded.is("memory.ecc", "mc0", Warn, "corrected errors");
}

#[test]
fn only_what_goes_beyond_an_acknowledged_fault_alarms() {
    let host = Host::with_nvme(Nvme { media_errors: 1, ..SOUND });
    let mut watch = host.watch();
    let known = watch.sample().is("disk.smart", "nvme0", Warn, "").clone();
    watch.acknowledge(&known);
    watch.sample().is("disk.smart", "nvme0", Pass, "acknowledged: 1 media error");
    host.dump_nvme(Nvme { media_errors: 1, used: 95, ..SOUND });
    watch.sample().is("disk.smart", "nvme0", Warn, "95% of rated endurance");
    host.dump_nvme(Nvme { media_errors: 2, ..SOUND });
    watch.sample().is("disk.smart", "nvme0", Fail, "2 media errors");
}

#[test]
fn an_acknowledged_count_of_the_kernels_ends_with_its_boot() {
    let host = Host::bare();
    host.fill("sys/devices/system/edac/mc/mc0", &[("ce_count", "0"), ("ue_count", "1")]);
    let mut watch = host.watch();
    let known = watch.sample().is("memory.ecc", "mc0", Fail, "").clone();
    watch.acknowledge(&known);
    watch.sample().has_no_alarm();
    host.write("proc/sys/kernel/random/boot_id", "second-boot\n");
    watch.sample().is("memory.ecc", "mc0", Fail, "");
}

#[test]
fn the_memory_of_a_steady_host_does_not_change() {
    let host = Host::qemu();
    let mut watch = host.watch();
    watch.sample();
    let memory = watch.assessor.memory();
    watch.settled();
    assert_eq!(watch.assessor.memory(), memory);
}

#[tokio::test]
async fn an_acknowledgement_brings_the_next_sample_forward() {
    let host = Host::with_nvme(Nvme { media_errors: 1, ..SOUND });
    let args = MonitorArgs { root: Some(host.path("")), ..MonitorArgs::default() };
    let mut monitor = Monitor::start(&args, Duration::from_hours(1)).unwrap();
    let checks = monitor.next().await.checks;
    assert_eq!(Verdict::of(&checks).grade, Warn);
    monitor.set_acknowledgements(checks.iter().map(Acknowledgement::of).collect());
    let sample = tokio::time::timeout(Duration::from_secs(60), monitor.next()).await.unwrap();
    assert_eq!(Verdict::of(&sample.checks).grade, Pass);
}
