//! What `guest/smart.sh` finds.

use std::process::Command;
use std::sync::LazyLock;

use nodewell_tests::{agent, finish};
use serde_json::Value;

use crate::vm::{self, Findings};

static GUEST: LazyLock<Findings> = LazyLock::new(|| {
    let programs = [
        "usr/sbin/smartctl",
        "bin/udevadm",
        "lib/udev/ata_id",
        "lib/udev/scsi_id",
        "usr/libexec/udisks2/udisksd",
        "dbus-daemon",
    ];
    let files = [
        "lib/udev/rules.d/60-persistent-storage.rules",
        "usr/share/dbus-1/system.d/org.freedesktop.UDisks2.conf",
    ];
    vm::run("smart", &programs, &files, &["scsi_debug", "ata_piix"])
});

/// Each of our keys, with where smartctl has the same value.
#[track_caller]
fn assert_agrees_with_smartctl(report: &str, disk: &str, source: &str) {
    let check = GUEST.check(report, "disk.smart", disk);
    let (ours, theirs) = (&check["evidence"], GUEST.json(&format!("smartctl-{disk}")));
    assert_eq!((&check["grade"], &ours["source"]), (&"pass".into(), &source.into()), "{check:#}");
    assert_eq!(theirs["smart_status"]["passed"], true);
    let log = &theirs["nvme_smart_health_information_log"];
    let attribute = |id: u64| {
        let mut table = theirs["ata_smart_attributes"]["table"].as_array().unwrap().iter();
        &table.find(|attribute| attribute["id"] == id).unwrap()["raw"]["value"]
    };
    let mut pairs = vec![
        ("serial", &theirs["serial_number"]),
        ("temperature_celsius", &theirs["temperature"]["current"]),
    ];
    match disk {
        "nvme0" => pairs.extend([
            ("model", &theirs["model_name"]),
            ("power_on_hours", &log["power_on_hours"]),
            ("critical_warning", &log["critical_warning"]),
            ("percentage_used", &log["percentage_used"]),
            ("available_spare_percent", &log["available_spare"]),
            ("media_errors", &log["media_errors"]),
        ]),
        "sda" | "sdd" => pairs.extend([
            ("model", &theirs["model_name"]),
            ("power_on_hours", &theirs["power_on_time"]["hours"]),
            ("reallocated_sectors", attribute(5)),
        ]),
        _ => pairs.push(("model", &theirs["scsi_model_name"])),
    }
    for (key, value) in pairs {
        assert!(!value.is_null(), "smartctl gives no {key} for {disk}");
        assert_eq!(ours[key], *value, "{key} of {disk}");
    }
}

#[test]
fn a_plain_user_is_told_how_to_get_smart() {
    for disk in ["nvme0", "sda", "sdb", "sdc"] {
        let check = GUEST.check("plain", "disk.smart", disk);
        assert_eq!(check["grade"], "unknown", "{check:#}");
        assert!(check["advice"].as_str().unwrap().contains("smart-dump"), "{check:#}");
    }
    assert_eq!(GUEST.status("refused-dump"), 3);
}

#[test]
fn after_a_dump_a_plain_user_gets_what_smartctl_gives() {
    assert_eq!(GUEST.status("dump"), 0, "{}", GUEST.text("dump"));
    for disk in ["nvme0", "sda", "sdc"] {
        assert_agrees_with_smartctl("dumped", disk, "dump");
    }
    assert_eq!(GUEST.check("dumped", "disk.smart", "sda")["evidence"]["self_test"], "passed");
    let without_logs = GUEST.check("dumped", "disk.smart", "sdb");
    assert!(
        without_logs["summary"].as_str().unwrap().contains("does not offer SMART"),
        "{without_logs:#}"
    );
}

#[test]
fn root_reads_the_drives_itself() {
    for disk in ["nvme0", "sda", "sdc"] {
        assert_agrees_with_smartctl("as-root", disk, "ioctl");
    }
}

#[test]
fn a_plain_user_gets_smart_from_udisks2() {
    assert_agrees_with_smartctl("udisks", "sdd", "udisks2");
}

#[test]
fn sysfs_alone_shows_the_temperature_alarm() {
    let check = GUEST.check("hot", "disk.smart", "nvme0");
    assert_eq!((&check["grade"], &check["evidence"]["source"]), (&"warn".into(), &"sysfs".into()));
}

#[test]
fn a_critical_warning_set_at_run_time_fails_the_node() {
    assert_eq!(GUEST.check("read-only", "disk.smart", "nvme0")["evidence"]["critical_warning"], 8);
    assert_eq!(GUEST.json("read-only")["grade"], "fail");
    assert_eq!(GUEST.status("read-only.json"), 2);
}

#[test]
fn a_sleeping_disk_is_left_asleep_and_keeps_its_reading() {
    assert_eq!(GUEST.text("awake-after"), GUEST.text("awake-before"));
    let check = GUEST.check("read-only", "disk.smart", "sdc");
    assert_eq!(check["grade"], "pass", "{check:#}");
    assert!(check["summary"].as_str().unwrap().contains("asleep"), "{check:#}");
}

#[test]
fn virtio_gpu_has_a_render_node_and_bochs_has_none() {
    let check = |id, card| GUEST.check("plain", id, card);
    assert_eq!(check("gpu.driver", "card0")["evidence"]["driver"], "bochs-drm");
    assert_eq!(check("gpu.render", "card0")["grade"], "skip");
    assert_eq!(check("gpu.render", "card0")["evidence"]["render_node"], Value::Null);
    assert_eq!(check("gpu.driver", "card1")["evidence"]["driver"], "virtio_gpu");
    assert_eq!(check("gpu.render", "card1")["grade"], "pass");
    assert_eq!(check("gpu.render", "card1")["evidence"]["render_node"], "/dev/dri/renderD128");
}

#[test]
fn a_snapshot_is_graded_elsewhere_as_the_host_was() {
    let grades = |report: &Value| {
        let checks = report["checks"].as_array().unwrap().iter();
        // The guest's load moves on between one run and the next, and root's snapshot has the log.
        let steady = checks.filter(|check| {
            !check["id"].as_str().unwrap().starts_with("pressure.") && check["id"] != "kernel.log"
        });
        steady
            .map(|check| format!("{} {} {}", check["id"], check["subject"], check["grade"]))
            .collect::<Vec<_>>()
    };
    for (archive, names_the_host) in [("snapshot.tar.gz", true), ("anonymous.tar.gz", false)] {
        let root = tempfile::tempdir().unwrap();
        finish(Command::new("tar").arg("-xf").arg(GUEST.path(archive)).arg("-C").arg(root.path()))
            .exits(0);
        let report =
            finish(agent().args(["report", "--format", "json", "--root"]).arg(root.path()));
        assert_eq!(
            grades(&serde_json::from_str(&report.stdout).unwrap()),
            grades(&GUEST.json("dumped"))
        );
        // ATA pages hold a serial number with each pair of bytes swapped.
        let search = finish(
            Command::new("grep")
                .args(["-rlE", "hwlab|LAB(NVME|SATA|SCSI|SWAP)1|ALSBTA1A"])
                .arg(root.path()),
        );
        assert_eq!(!search.stdout.is_empty(), names_the_host, "{}", search.stdout);
    }
}
