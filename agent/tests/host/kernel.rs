use std::fs::File;
use std::io::Write;
use std::time::Duration;

use nodewell_agent::monitor::{Monitor, MonitorArgs};
use nodewell_proto::Grade::{Fail, Pass, Unknown, Warn};
use nodewell_proto::Verdict;

use crate::host::Host;

const BAD_SECTOR: &str = "I/O error, dev sda, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1";
const MACHINE_CHECK: &str =
    "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 7: bc00000000010090";
const DAY: u64 = 86_400;

impl Host {
    /// Appends a record of the kernel's own, at that time since boot.
    pub fn log(&self, seconds: u64, text: &str) {
        let path = self.path("dev/kmsg");
        let sequence = std::fs::read_to_string(&path).map_or(0, |log| log.lines().count());
        let mut file = File::options().append(true).create(true).open(path).unwrap();
        writeln!(file, "3,{sequence},{seconds}000000,-;{text}").unwrap();
    }

    pub fn reboot_with_an_empty_log(&self) {
        self.write("proc/sys/kernel/random/boot_id", "second-boot\n");
        self.write("dev/kmsg", "");
    }
}

#[test]
fn a_burst_counts_once_against_its_disk_and_repeats_fail_it() {
    let host = Host::qemu();
    host.log(100, "ata1.00: exception Emask 0x0 SAct 0x1 SErr 0x0 action 0x0");
    host.log(100, "ata1.00: error: { UNC }");
    (0..40).for_each(|_| host.log(101, BAD_SECTOR));
    host.log(102, "Buffer I/O error on dev sda1, logical block 1, async page read");
    let mut watch = host.watch();
    let graded = watch.sample();
    let check = graded.is("disk.smart", "sda", Warn, "I/O error logged once in 24 hours");
    assert_eq!(check.number("logged_io_errors"), Some(1.0));
    graded.is("kernel.log", "", Pass, "");

    watch.acknowledge(check);
    assert!(!watch.sample().checks.iter().any(|check| check.grade().is_alarm()));
    host.log(200, BAD_SECTOR);
    watch.sample().is("disk.smart", "sda", Warn, "2 times");
    (3..6).for_each(|event| host.log(event * 100, BAD_SECTOR));
    watch.sample().is("disk.smart", "sda", Fail, "5 times");
    host.log(2 * DAY, "a later line");
    watch.sample().has_no_alarm();
}

#[test]
fn a_line_from_user_space_changes_nothing() {
    let host = Host::bare();
    host.write(
        "dev/kmsg",
        format!("8,1,99000000,-;{MACHINE_CHECK}\n 0,2,99000000,-;{MACHINE_CHECK}\n"),
    );
    host.grade().is("kernel.log", "", Pass, "");
}

#[test]
fn storage_that_is_not_the_nodes_only_warns() {
    let host = Host::bare();
    for event in 1..9 {
        host.log(event * 100, "I/O error, dev sdz, sector 8");
        host.log(event * 100, "EXT4-fs (sdz): Remounting filesystem read-only");
    }
    host.grade().is("kernel.log", "", Warn, "I/O error (sdz) logged 8 times");
}

#[test]
fn a_stick_that_was_pulled_out_is_no_fault() {
    let host = Host::bare();
    host.log(100, "sd 6:0:0:0: [sdz] Attached SCSI removable disk");
    host.log(900, "Buffer I/O error on dev sdz1, logical block 1, lost async page write");
    host.grade().has_no_alarm();
}

#[test]
fn a_new_disk_inherits_nothing_but_one_that_came_back_keeps_its_past() {
    let host = Host::qemu();
    host.log(100, BAD_SECTOR);
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "sda", Warn, "I/O error");
    host.log(900, "sd 0:0:0:0: [sda] Attached SCSI disk");
    watch.sample().is("disk.smart", "sda", Warn, "I/O error");
    host.grade().has_no_alarm();
}

#[test]
fn one_stall_is_no_alarm_and_many_never_fail() {
    let host = Host::bare();
    host.log(100, "watchdog: BUG: soft lockup - CPU#0 stuck for 70s! [sh:4]");
    host.grade().is("kernel.log", "", Pass, "soft lockup of a CPU logged once");
    (2..20).for_each(|event| {
        host.log(event * 200, "INFO: task a b:7 blocked for more than 120 seconds.")
    });
    host.grade().is("kernel.log", "", Warn, "hung task logged 18 times");
}

#[test]
fn a_reboot_ends_an_oops_and_does_not_forgive_a_machine_check() {
    let host = Host::bare();
    host.log(100, "BUG: kernel NULL pointer dereference, address: 0000000000000008");
    host.log(100, MACHINE_CHECK);
    let mut watch = host.watch();
    watch.sample().is("kernel.log", "", Fail, "kernel oops");
    host.reboot_with_an_empty_log();
    let graded = watch.sample();
    let check = graded.is("kernel.log", "", Fail, "before a reboot");
    assert!(!check.summary.contains("oops"), "{check:#?}");
    watch.acknowledge(check);
    watch.sample().has_no_alarm();
}

#[test]
fn with_no_log_the_counters_stand_in() {
    let host = Host::bare();
    let nic = host.add_nic("eno1", "0000:05:00.0", "igb");
    host.fill(&nic, &[("queues/tx-0/tx_timeout", "0"), ("queues/tx-1/tx_timeout", "0")]);
    host.fill("proc/sys/kernel", &[("tainted", "12289"), ("hung_task_warnings", "4")]);
    let mut watch = host.watch();
    assert!(
        watch
            .sample()
            .is("kernel.log", "", Unknown, "cannot be read")
            .advice
            .contains("--kernel-log")
    );
    host.fill("proc/sys/kernel", &[("tainted", "128"), ("hung_task_warnings", "1")]);
    host.fill(&nic, &[("queues/tx-1/tx_timeout", "2")]);
    let graded = watch.sample();
    graded.is("kernel.log", "", Warn, "an oops; 3 hung tasks");
    graded.is("net.link", "eno1", Warn, "2 watchdog timeouts");
}

#[test]
fn a_dump_serves_as_the_log_and_its_faults_stay_when_it_stops() {
    let host = Host::qemu();
    host.log(100, BAD_SECTOR);
    host.run("kernel-log-dump").exits(0);
    host.remove("dev/kmsg");
    host.run("kernel-log-dump").exits(3).says("CAP_SYSLOG");
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "sda", Warn, "I/O error");
    host.age("run/nodewell/kernel-log/dump.json", Duration::from_hours(1));
    watch.sample().is("kernel.log", "", Warn, "has stopped");
    host.remove("run/nodewell/kernel-log");
    watch.settled().is("disk.smart", "sda", Warn, "the kernel's log is not read now");
}

#[test]
fn the_flag_reads_a_file_and_says_what_is_wrong_with_another() {
    let host = Host::bare();
    host.write("saved", format!("\u{feff}6,0,0,-;Linux\r\n0,1,99000000,-;{MACHINE_CHECK}"));
    host.run("report --kernel-log saved").exits(2).says("uncorrected machine check");
    host.write("saved", format!("[   99.000000] {MACHINE_CHECK}\n"));
    host.run("report --kernel-log saved").exits(0).says("holds no record in the format");
    host.run("report --kernel-log missing").exits(3).says("missing as --kernel-log: No such file");
    host.run("report --kernel-log -").exits(3).says("not /dev/kmsg");
}

#[test]
fn an_anonymous_snapshot_keeps_the_faults_and_none_of_the_lines() {
    let host = Host::bare();
    host.log(100, "EXT4-fs error (device sdz): f:1: inode #2: comm alices-job: path /secret: bad");
    host.log(100, "usb 1-1: SerialNumber: alices-key");
    let copy = host.anonymous_copy(&["alices", "secret"]);
    copy.grade().is("kernel.log", "", Warn, "filesystem error (sdz)");
}

#[tokio::test]
async fn a_restart_keeps_what_the_kernel_has_overwritten_and_counts_nothing_twice() {
    let host = Host::qemu();
    host.write("proc/sys/kernel/random/boot_id", "first-boot\n");
    host.log(100, BAD_SECTOR);
    host.log(200, BAD_SECTOR);
    let args = MonitorArgs { root: Some(host.path("")), ..MonitorArgs::default() };
    let memory = Monitor::start(&args, Duration::from_hours(1)).unwrap().memory();

    host.write("dev/kmsg", format!("3,1,200000000,-;{BAD_SECTOR}\n3,2,300000000,-;{BAD_SECTOR}\n"));
    let mut monitor = Monitor::start(&args, Duration::from_hours(1)).unwrap();
    monitor.restore(memory);
    let checks = monitor.next().await.checks;
    assert_eq!(checks.iter().find_map(|check| check.number("logged_io_errors")), Some(3.0));
}

#[tokio::test]
async fn a_line_in_a_pipe_brings_the_next_sample_forward() {
    let host = Host::bare();
    host.hang("dev/kmsg");
    let mut pipe = File::options().read(true).write(true).open(host.path("dev/kmsg")).unwrap();
    writeln!(pipe, "6,0,0,-;Linux").unwrap();
    let args = MonitorArgs { root: Some(host.path("")), ..MonitorArgs::default() };
    let mut monitor = Monitor::start(&args, Duration::from_hours(1)).unwrap();
    assert_eq!(Verdict::of(&monitor.next().await.checks).grade, Pass);
    writeln!(pipe, "0,1,8640000000000,-;{MACHINE_CHECK}").unwrap();
    let sample = tokio::time::timeout(Duration::from_secs(60), monitor.next()).await.unwrap();
    assert_eq!(Verdict::of(&sample.checks).grade, Fail);
}
