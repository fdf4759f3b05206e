//! The wear and the spare of SATA SSDs.

use nodewell_proto::Check;
use nodewell_proto::Grade::{self, Fail, Pass, Warn};

use crate::host::{DAY, Host};
use crate::pages::{ATA_DUMP, Attribute, Nvme, SOUND};

fn ssd(model: &str, attributes: &[Attribute]) -> Host {
    let host = Host::with_ata(model, attributes);
    host.write("sys/block/sda/queue/rotational", "0\n");
    host
}

#[track_caller]
fn graded(host: &Host, grade: Grade, words: &str) -> Check {
    host.grade().is("disk.smart", "sda", grade, words).clone()
}

fn wear(host: &Host) -> Option<u32> {
    host.grade().facts.disks[0].smart.as_ref().unwrap().percentage_used
}

fn log_wear(host: &Host, flags: u8, used: u8) {
    let mut log = [0; 8 * 512];
    (log[7 * 512 + 2], log[7 * 512 + 8], log[7 * 512 + 15]) = (7, used, flags);
    host.write(format!("{ATA_DUMP}/ata-device-statistics.bin"), log);
}

/// The attributes by which a controller is known, and then the one that holds its wear.
fn layout(ids: &[u8], wear: Attribute) -> Vec<Attribute> {
    ids.iter().map(|id| (*id, 100, 0)).chain([wear]).collect()
}

#[test]
fn each_family_keeps_its_wear_in_its_own_way() {
    let families = [
        ("INTEL SSDSC2KB960G8", vec![(233, 63, 0)], 37),
        ("INTEL SSDSC2BA200G4R", vec![(233, 100, 9), (245, 58, 58)], 42),
        ("SAMSUNG MZ7LH960HAJR-00005", vec![(177, 80, 1400), (245, 100, 65535)], 20),
        ("MZ7LM960HMJP0D3", vec![(177, 86, 900), (233, 99, 1)], 14),
        ("VK003840GWSXL", vec![(173, 88, 700)], 12),
        ("CT480BX500SSD1", vec![(202, 2, 98)], 98),
        ("CT120BX500SSD1", vec![(202, 34, 34)], 66),
        ("CT500MX500SSD1", vec![(202, 136, 220)], 220),
        ("Crucial_CT240M500SSD1", vec![(202, 30, 326)], 326),
        ("TOSHIBA THNSN8960PCSE", vec![(173, 171, 5)], 29),
        ("WDC  WDS100T2B0A-00SM50", vec![(230, 39, 0x2721_175a_2721)], 23),
        ("SanDisk SD6SB1M064G1022I", vec![(230, 100, 0x153c)], 21),
        ("SuperMicro SSD", vec![(231, 100, 100), (232, 100, 35)], 65),
        ("XA1920LE10063", vec![(231, 96, 7)], 4),
        ("Any Silicon Motion", layout(&[160, 161, 163, 164, 167], (169, 100, 29)), 71),
        ("Any Phison", layout(&[168, 170, 173, 218], (231, 100, 76)), 24),
        ("Any SandForce", layout(&[171, 172, 177, 230, 233, 234], (231, 85, 1)), 15),
    ];
    for (model, attributes, used) in families {
        assert_eq!(wear(&ssd(model, &attributes)), Some(used), "{model}");
    }
}

#[test]
fn the_statistics_log_gives_the_wear_of_any_drive() {
    let host = ssd("Nobody's SSD", &[(9, 100, 30_000)]);
    graded(&host, Pass, "wear unknown");
    log_wear(&host, 0x80, 120);
    graded(&host, Pass, "wear unknown");
    log_wear(&host, 0xc0, 247);
    graded(&host, Warn, "247% of rated endurance used");
    assert!(!graded(&Host::with_ata("Disk", &[(9, 100, 1)]), Pass, "").summary.contains("wear"));
}

#[test]
fn a_log_that_wraps_or_always_says_255_gives_way_to_the_attribute() {
    for (left, logged, used) in
        [(91, 255, 9), (1, 12, 100), (1, 194, 194), (1, 255, 255), (75, 42, 42)]
    {
        let host = ssd("INTEL SSDSC2BB160G4", &[(233, left, 0)]);
        log_wear(&host, 0xc0, logged);
        assert_eq!(wear(&host), Some(used), "{left} left, {logged} logged");
    }
}

#[test]
fn a_value_at_its_floor_is_worn_out_and_gets_no_forecast() {
    let hours = (9, 100, 60_000);
    for host in [
        ssd("Samsung SSD 850 EVO 500GB", &[(177, 1, 11_592), hours]),
        ssd("Micron_1100_MTFDDAK512TBN", &[(202, 0, 100), hours]),
        ssd("Any SandForce", &layout(&[171, 172, 177, 230, 233, 234], (231, 10, 1))),
    ] {
        let check = graded(&host, Warn, "worn out: at least 100%");
        assert_eq!(check.number("endurance_days_left"), None);
    }
}

#[test]
fn a_forecast_and_its_grade_agree() {
    let is = |hours, grade, words| {
        let host = Host::with_nvme(Nvme { used: 80, hours, ..SOUND });
        host.grade().is("disk.smart", "nvme0", grade, words).number("endurance_days_left")
    };
    assert_eq!(is(3840, Warn, "in about 40 days"), Some(40.0));
    assert_eq!(is(5856, Pass, "in about 61 days"), Some(61.0));
}

#[test]
fn a_drive_that_is_now_used_lightly_loses_the_forecast_of_its_past() {
    let host = Host::with_nvme(Nvme { used: 80, hours: 3840, ..SOUND });
    let mut watch = host.watch();
    watch.sample().is("disk.smart", "nvme0", Warn, "40 days");
    watch.after(10.0 * DAY).is("disk.smart", "nvme0", Pass, "200 days");
}

#[test]
fn an_ssds_reallocations_are_judged_by_its_spare() {
    let intel = |spare| ssd("INTEL SSDSC2KB960G7", &[(5, 67, 2140), (232, spare, 0), (233, 63, 0)]);
    assert_eq!(graded(&intel(95), Pass, "").number("reallocated_sectors"), Some(2140.0));
    let low = graded(&intel(45), Warn, "45% of its spare is left, after 2140 reallocations");
    assert_eq!(low.evidence["replace"], true.into());
    // Attribute 5 has a threshold of 36.
    graded(&ssd("Samsung SSD 850 EVO", &[(5, 36, 1060)]), Fail, "spare");
    // With no known spare, only a count that would fail a hard disk warns.
    graded(&ssd("Nobody's SSD", &[(5, 100, 200)]), Pass, "");
    graded(&ssd("Nobody's SSD", &[(5, 100, 4000)]), Warn, "4000 reallocated");
}

#[test]
fn a_rate_or_a_repeated_count_is_no_error() {
    graded(&ssd("Micron_5300_MTFDDAK1T9TDS", &[(184, 99, 1)]), Pass, "");
    graded(&ssd("INTEL SSDSC2CW120A3", &[(187, 100, 145_636_574)]), Pass, "");
    graded(&ssd("INTEL SSDSC2BW120A4", &[(187, 118, 218_014_921)]), Pass, "");
    graded(&ssd("INTEL SSDSC2BW120A4", &[(187, 80, 20)]), Warn, "20 uncorrectable reads");
    graded(
        &ssd("Any SandForce", &layout(&[171, 172, 177, 230, 231, 233, 234], (198, 100, 4733))),
        Pass,
        "",
    );
    graded(
        &ssd(
            "Any Silicon Motion",
            &[layout(&[160, 161, 163, 164, 167], (169, 100, 99)), vec![(197, 100, 13)]].concat(),
        ),
        Pass,
        "",
    );
}
