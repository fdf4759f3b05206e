use std::fs::File;
use std::time::{Duration, SystemTime};

use nodewell_proto::Grade::{self, Fail, Pass, Skip, Unknown, Warn};
use nodewell_proto::{Check, MAX_EXACT_INTEGER};

use crate::host::{DAY, Host};
use crate::pages::{ATA_DUMP, Attribute, NVME_DUMP, Nvme, SOUND, with_checksum};

#[track_caller]
fn nvme(health: Nvme, grade: Grade, words: &str) -> Check {
    Host::with_nvme(health).grade().is("disk.smart", "nvme0", grade, words).clone()
}

#[track_caller]
fn ata(model: &str, attributes: &[Attribute], grade: Grade, words: &str) -> Check {
    Host::with_ata(model, attributes).grade().is("disk.smart", "sda", grade, words).clone()
}

fn age(host: &Host, path: &str, hours: u64) {
    let then = SystemTime::now() - Duration::from_hours(hours);
    File::open(host.path(path)).unwrap().set_modified(then).unwrap();
}

#[test]
fn each_nvme_warning_has_its_grade() {
    let check = nvme(SOUND, Pass, "50 °C, 9000 hours, 3% worn");
    assert_eq!((&*check.identity, check.text("source")), ("LABNVME1", Some("dump")));
    nvme(Nvme { warning: 1, ..SOUND }, Fail, "spare");
    nvme(Nvme { warning: 2, ..SOUND }, Warn, "temperature");
    nvme(Nvme { warning: 4, ..SOUND }, Fail, "no longer reliable");
    nvme(Nvme { warning: 8, ..SOUND }, Fail, "read-only");
    nvme(Nvme { warning: 16, ..SOUND }, Fail, "power-loss protection");
    nvme(Nvme { spare: 9, ..SOUND }, Fail, "9% of its spare");
    nvme(Nvme { spare: 10, ..SOUND }, Pass, "");
    nvme(Nvme { used: 92, ..SOUND }, Warn, "92% of rated endurance used");
    nvme(Nvme { media_errors: 1, ..SOUND }, Warn, "1 media error");
}

#[test]
fn the_evidence_says_when_the_advice_is_to_replace_the_drive() {
    let replace = |check: &Check| check.evidence.get("replace").cloned();
    assert_eq!(replace(&nvme(SOUND, Pass, "")), None);
    assert_eq!(replace(&nvme(Nvme { warning: 2, ..SOUND }, Warn, "temperature")), None);
    assert_eq!(replace(&nvme(Nvme { warning: 8, ..SOUND }, Fail, "")), Some(true.into()));

    let host = Host::with_nvme(Nvme { used: 92, ..SOUND });
    let mut watch = host.watch();
    let worn = watch.sample().is("disk.smart", "nvme0", Warn, "").clone();
    assert_eq!(replace(&worn), Some(true.into()));
    watch.acknowledge(&worn);
    assert_eq!(replace(watch.sample().is("disk.smart", "nvme0", Pass, "acknowledged")), None);
}

#[test]
fn the_reliability_bit_only_warns_when_it_stands_for_used_up_endurance() {
    let worn = Nvme { warning: 4, used: 140, ..SOUND };
    nvme(worn, Warn, "spare is intact");
    nvme(Nvme { media_errors: 1, ..worn }, Fail, "no longer reliable");
    nvme(Nvme { spare: 2, ..worn }, Fail, "no longer reliable");
}

#[test]
fn an_absurd_counter_neither_wraps_nor_spoils_the_page() {
    let check = nvme(
        Nvme { media_errors: 1 << 64, hours: u128::MAX, used: 50, ..SOUND },
        Warn,
        "impossible",
    );
    assert_eq!(check.number("media_errors"), Some(MAX_EXACT_INTEGER as f64));
    assert_eq!(check.evidence["media_errors_clamped"], true.into());
    assert_eq!(check.number("percentage_used"), Some(50.0));
}

#[test]
fn harmless_counters_do_not_alarm() {
    nvme(Nvme { log_entries: 90_000, ..SOUND }, Pass, "");
    let host = Host::with_ata("Disk", &[(199, 200, 4000)]);
    host.write("sys/block/sda/device/ioerr_cnt", "0x7f\n");
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.dump_ata("Disk", &[(199, 200, 4050)]);
    watch.sample().is("disk.smart", "sda", Warn, "50 new CRC errors");
}

#[test]
fn growing_media_errors_fail_until_they_rest() {
    let host = Host::with_nvme(Nvme { media_errors: 2, ..SOUND });
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "nvme0", Warn, "2 media errors");
    host.dump_nvme(Nvme { media_errors: 5, ..SOUND });
    watch.sample().is("disk.smart", "nvme0", Fail, "3 of them new");
    watch.after(8.0 * DAY).is("disk.smart", "nvme0", Warn, "5 media errors");
}

#[test]
fn wear_and_error_growth_give_a_forecast() {
    let host = Host::with_nvme(Nvme { used: 50, ..SOUND });
    host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
    host.dump_ata("Disk", &[(5, 100, 1)]);
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.dump_nvme(Nvme { used: 55, ..SOUND });
    host.dump_ata("Disk", &[(5, 100, 11)]);
    let graded = watch.after(5.0 * DAY);
    graded.is("disk.smart", "nvme0", Warn, "reaches rated endurance in about 45 days");
    graded.is(
        "disk.smart",
        "sda",
        Warn,
        "10 of them new, reaching the limit of 261 in about 125 days",
    );
}

#[test]
fn attributes_are_graded_although_the_drive_says_passed() {
    ata("Disk", &[(5, 100, 16), (197, 100, 1)], Pass, "");
    ata("Disk", &[(5, 100, 17)], Warn, "17 reallocated");
    ata("Disk", &[(5, 100, 261)], Fail, "261 reallocated");
    ata("Disk", &[(197, 100, 2)], Warn, "2 pending");
    ata("Disk", &[(197, 100, 400)], Fail, "400 pending");
    ata("Disk", &[(187, 99, 1)], Warn, "1 uncorrectable");
    ata("Disk", &[(198, 100, 1)], Warn, "1 uncorrectable");
    ata("Disk", &[(184, 97, 3)], Warn, "3 end-to-end errors");
    ata("Disk", &[(184, 100, 3)], Pass, "");
    let hot = ata("Disk", &[(194, 30, 70), (197, 100, 12)], Warn, "70 °C");
    assert!(hot.advice.contains("replace"));
    ata("Disk", &[(5, 36, 0)], Fail, "attribute 5");
    // Its threshold of 20 marks old age, not failure.
    ata("Disk", &[(4, 1, 250_000)], Pass, "");
}

#[test]
fn the_drives_own_verdict_counts_even_without_its_attributes() {
    let host = Host::with_ata("Disk", &[(5, 100, 0)]);
    host.remove(&format!("{ATA_DUMP}/ata-smart-status"));
    host.grade().is("disk.smart", "sda", Pass, "");
    host.write(format!("{ATA_DUMP}/ata-smart-status"), "failed\r\n");
    host.write(format!("{ATA_DUMP}/ata-smart-data.bin"), "");
    host.grade().is("disk.smart", "sda", Fail, "says that it is failing");
}

#[test]
fn packed_raw_values_are_decoded_by_attribute_and_model() {
    let packed = [
        (5, 100, 0x07d0_0000_0003),
        (9, 90, 0x6922_0000_84dd),
        (187, 100, 0x1_0000),
        (194, 30, 0x002d_0011_0022),
    ];
    let check = ata("Disk", &packed, Pass, "34 °C, 34013 hours");
    assert_eq!(check.number("reallocated_sectors"), Some(3.0));

    let check = ata(
        "Disk",
        &[(5, 85, 0x31_6000), (9, 0, 894_794), (197, 100, 0x5a1c_e310_0007), (194, 100, 0xff)],
        Pass,
        "",
    );
    for key in ["reallocated_sectors", "pending_sectors", "power_on_hours", "temperature_celsius"] {
        assert_eq!(check.number(key), None, "{key}");
    }
    ata("Maxtor 6Y080L0", &[(9, 240, 6000)], Pass, "100 hours");
    ata("FUJITSU MHT2040AH", &[(9, 90, 360_000)], Pass, "100 hours");
    ata("OCZ-VECTOR150", &[(198, 100, 5321)], Pass, "");
    ata("Samsung SSD 860 EVO 1TB", &[(177, 6, 2900)], Warn, "94% of rated endurance");
    ata("INTEL SSDSC2KW256G8", &[(233, 0, 0)], Pass, "");
}

#[test]
fn a_pending_sector_that_comes_and_goes_does_not_alarm() {
    let host = Host::with_ata("SSD", &[(197, 100, 0)]);
    let mut watch = host.watch();
    for pending in [0, 1, 1, 1, 0, 3, 0, 3, 0] {
        host.dump_ata("SSD", &[(197, 100, pending)]);
        watch.sample().has_no_alarm();
    }
}

#[test]
fn a_failed_self_test_fails_while_it_is_recent() {
    for (test_hours, grade) in [(8990u16, Fail), (100, Warn)] {
        let host = Host::with_nvme(SOUND);
        let mut log = [0; 564];
        log[4] = 0x27;
        log[8..10].copy_from_slice(&test_hours.to_le_bytes());
        host.write(format!("{NVME_DUMP}/nvme-self-test-log.bin"), log);

        host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
        host.dump_ata("Disk", &[(9, 90, 9000)]);
        let mut log = [0; 512];
        // A pass, then the failure, then a test that was aborted.
        (log[2], log[26], log[27], log[50], log[51], log[508]) = (1, 2, 0x79, 1, 0x10, 3);
        log[28..30].copy_from_slice(&test_hours.to_le_bytes());
        host.write(format!("{ATA_DUMP}/ata-self-test-log.bin"), with_checksum(log));

        host.grade().is("disk.smart", "nvme0", grade, "self-test ended with a failed segment");
        host.grade().is("disk.smart", "sda", grade, "self-test ended with a read failure");
    }
}

#[test]
fn only_a_long_self_test_clears_a_long_one_that_failed() {
    let (short_pass, long_pass, short_failure, long_failure) = (0x10, 0x20, 0x17, 0x27);
    for (newest_first, grade) in [
        ([short_pass, short_pass, long_failure], Fail),
        ([short_pass, long_pass, long_failure], Pass),
        ([short_pass, short_failure, long_pass], Pass),
    ] {
        let host = Host::with_nvme(SOUND);
        let mut log = [0; 564];
        for (entry, status) in log[4..].chunks_mut(28).zip(newest_first) {
            entry[0] = status;
            entry[4..6].copy_from_slice(&8990u16.to_le_bytes());
        }
        host.write(format!("{NVME_DUMP}/nvme-self-test-log.bin"), log);
        host.grade().is("disk.smart", "nvme0", grade, "");
    }
}

#[test]
fn a_sas_disk_is_graded_by_its_logs() {
    let host = Host::bare();
    host.add_scsi("sda", "port-0:0", "SEAGATE", "Z1");
    host.dump_scsi_log(0x2f, &[(0, &[0, 0, 38])]);
    host.dump_scsi_log(0x15, &[(0, &6000u32.to_be_bytes())]);
    host.grade().is("disk.smart", "sda", Pass, "SEAGATE Big Disk, 38 °C, 100 hours");
    host.write(format!("{ATA_DUMP}/scsi-defects.bin"), [0, 0x0c, 0, 160]);
    host.dump_scsi_log(0x03, &[(5, &[9; 8]), (6, &[0, 0, 0, 2])]);
    host.grade().is("disk.smart", "sda", Warn, "20 grown defects; 2 uncorrected errors");
    host.dump_scsi_log(0x10, &[(1, &[0x25, 0, 0, 99])]);
    host.grade().is("disk.smart", "sda", Fail, "self-test");
    host.dump_scsi_log(0x2f, &[(0, &[0x5d, 0x10, 38])]);
    host.grade().is("disk.smart", "sda", Fail, "says that it is failing");
}

#[test]
fn an_emmc_tells_its_wear_to_anyone() {
    let host = Host::bare();
    host.fill("sys/block/mmcblk0/device", &[("life_time", "0x02 0x0a"), ("pre_eol_info", "0x01")]);
    host.write("sys/block/mmcblk0boot0/size", "8192\n");
    host.grade().is("disk.smart", "mmcblk0", Warn, "90% of rated endurance");
    assert_eq!(host.grade().subjects("disk.smart"), ["mmcblk0"]);
}

#[test]
fn with_only_sysfs_no_bad_sign_is_unknown() {
    let host = Host::qemu();
    let graded = host.grade();
    assert!(graded.is("disk.smart", "nvme0", Unknown, "privileges").advice.contains("smart-dump"));
    graded.is("disk.smart", "vda", Skip, "virtual");
    host.write("sys/class/hwmon/hwmon1/temp1_alarm", "1\n");
    host.write("sys/block/sda/device/state", "offline\n");
    host.grade().is("disk.smart", "nvme0", Warn, "temperature alarm");
    host.grade().is("disk.smart", "sda", Fail, "offline");
}

#[test]
fn a_swapped_drive_does_not_inherit_the_dump() {
    let host = Host::with_nvme(Nvme { warning: 8, ..SOUND });
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "nvme0", Fail, "");
    host.write("sys/class/nvme/nvme0/serial", "NEW\n");
    let graded = watch.sample();
    graded.is("disk.smart", "nvme0", Unknown, "another drive");
    graded.has_no_alarm();
}

#[test]
fn a_stale_dump_says_so_and_cannot_pass_unless_its_disk_sleeps() {
    let log = format!("{NVME_DUMP}/nvme-smart-log.bin");
    let host = Host::with_nvme(Nvme { warning: 8, ..SOUND });
    age(&host, &log, 72);
    host.grade().is(
        "disk.smart",
        "nvme0",
        Fail,
        "read-only; no longer measured: its last reading is stale",
    );
    host.dump_nvme(SOUND);
    age(&host, &log, 72);
    host.grade().is("disk.smart", "nvme0", Warn, "stale: 3 days old");
    host.write(format!("{NVME_DUMP}/status"), "version=1\noutcome=asleep\n");
    host.grade().is("disk.smart", "nvme0", Pass, "asleep, read 3 days ago");
    age(&host, &format!("{NVME_DUMP}/status"), 48);
    host.grade().is("disk.smart", "nvme0", Warn, "stale");
    host.dump_nvme(SOUND);
    host.write(format!("{NVME_DUMP}/status"), "outcome=failed\ndetail=the drive did not answer\n");
    host.grade().is("disk.smart", "nvme0", Unknown, "did not answer");
    host.write(format!("{NVME_DUMP}/status"), "version=3\n");
    host.grade().is("disk.smart", "nvme0", Unknown, "version 3");
}

#[test]
fn docks_with_one_serial_are_told_apart_and_may_leave() {
    let host = Host::bare();
    host.add_scsi("sda", "usb1/1-1", "Dock", "0000");
    host.add_scsi("sdb", "usb1/1-2", "Dock", "0000");
    let mut watch = host.watch();
    assert_eq!(watch.sample().subjects("disk.smart"), ["sda", "sdb"]);
    host.remove("sys/block/sdb");
    watch.sample().has_no_alarm();
}

#[test]
fn a_disk_behind_a_bridge_is_matched_by_the_bridges_serial() {
    let host = Host::bare();
    host.add_scsi("sda", "usb1/1-1", "Dock", "0000");
    host.dump_ata("Disk", &[(5, 100, 0)]);
    host.write(format!("{ATA_DUMP}/status"), "version=1\noutcome=read\nbridged_serial=0000\n");
    assert_eq!(host.grade().is("disk.smart", "sda", Pass, "").text("serial"), Some("LABSATA1"));
}

#[test]
fn no_garbled_page_hides_an_ata_drives_own_verdict() {
    for page in ["ata-smart-data.bin", "ata-smart-thresholds.bin", "ata-identify.bin"] {
        let host = Host::with_ata("Disk", &[(9, 90, 9000)]);
        let path = format!("{ATA_DUMP}/{page}");
        let mut bytes = std::fs::read(host.path(&path)).unwrap();
        // It spoils the checksum of a table, and the model's name.
        (bytes[60], bytes[511]) = (bytes[60] ^ 0x80, bytes[511] | 1);
        host.write(&path, bytes);
        host.write(format!("{ATA_DUMP}/ata-smart-status"), "failed\n");
        host.grade().is("disk.smart", "sda", Fail, "says that it is failing");
        host.remove(&format!("{ATA_DUMP}/ata-smart-status"));
        host.grade().is("disk.smart", "sda", Unknown, "garbled");
    }
}
