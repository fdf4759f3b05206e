//! Files that are missing, unreadable, cut short, garbled or hanging.

use std::time::{Duration, Instant};

use nodewell_proto::Grade::{self, Pass, Unknown};

use crate::host::{Graded, Host};
use crate::pages::{ATA_DUMP, NVME_DUMP, SOUND};

fn rich_host() -> Host {
    let host = Host::with_nvme(SOUND);
    host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
    host.dump_ata("Disk", &[(5, 100, 0), (9, 100, 7), (194, 100, 30)]);
    let gpu = host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    host.fill(
        &gpu,
        &[
            ("ras/umc_err_count", "ue: 0\nce: 0"),
            ("current_link_width", "16"),
            ("max_link_width", "16"),
        ],
    );
    host.fill(
        &gpu,
        &[
            ("aer_dev_correctable", "TOTAL_ERR_COR 0"),
            ("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 0"),
            ("aer_dev_fatal", "TOTAL_ERR_FATAL 0"),
        ],
    );
    host.add_chip(
        "hwmon0",
        &gpu,
        &[
            ("name", "amdgpu"),
            ("temp1_input", "40000"),
            ("temp2_input", "41000"),
            ("fan1_input", "900"),
        ],
    );
    host.fill("sys/devices/system/edac/mc/mc0", &[("ce_count", "0"), ("ue_count", "0")]);
    host.fill("sys/class/net/eno1", &[("device/class", "0x020000"), ("carrier", "1")]);
    host.write("proc/pressure/cpu", "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n");
    host
}

/// Each file, with the one check that needs it.
fn needed_files() -> Vec<(String, &'static str, &'static str)> {
    let gpu = |file| format!("sys/bus/pci/devices/0000:03:00.0/{file}");
    vec![
        (format!("{NVME_DUMP}/nvme-smart-log.bin"), "disk.smart", "nvme0"),
        (format!("{NVME_DUMP}/nvme-identify.bin"), "disk.smart", "nvme0"),
        (format!("{ATA_DUMP}/ata-smart-data.bin"), "disk.smart", "sda"),
        (format!("{ATA_DUMP}/ata-smart-status"), "disk.smart", "sda"),
        (gpu("ras/umc_err_count"), "gpu.errors", "card0"),
        (gpu("current_link_width"), "pci.link", "0000:03:00.0"),
        (gpu("aer_dev_fatal"), "pci.aer", "0000:03:00.0"),
        (gpu("hwmon/hwmon0/temp1_input"), "thermal.sensor", "card0/temp1"),
        (gpu("hwmon/hwmon0/fan1_input"), "thermal.fan", "card0/fan1"),
        ("sys/devices/system/edac/mc/mc0/ue_count".into(), "memory.ecc", "mc0"),
        ("sys/class/net/eno1/carrier".into(), "net.link", "eno1"),
        ("proc/pressure/cpu".into(), "pressure.cpu", ""),
        ("proc/vmstat".into(), "memory.oom", ""),
    ]
}

fn grades(graded: &Graded) -> Vec<(String, String, Grade)> {
    graded
        .checks
        .iter()
        .map(|check| (check.id.clone(), check.subject.clone(), check.grade()))
        .collect()
}

fn grades_with_unknown(
    sound: &Graded,
    unknown: &[(String, &str, &str)],
) -> Vec<(String, String, Grade)> {
    let mut expected = grades(sound);
    for (_, id, subject) in unknown {
        sound.is(id, subject, Pass, "");
        expected.iter_mut().find(|it| it.0 == *id && it.1 == *subject).unwrap().2 = Unknown;
    }
    expected
}

#[test]
fn a_bad_file_makes_its_own_check_unknown_and_no_other() {
    let host = rich_host();
    let sound = host.grade();
    for needed in needed_files() {
        let (path, expected) = (needed.0.clone(), grades_with_unknown(&sound, &[needed]));
        let original = std::fs::read(host.path(&path)).unwrap();
        let noise: Vec<u8> =
            (0..4096u32).map(|step| (step.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
        let mut damages = vec![Vec::new(), vec![0; 512], vec![0xff; 512], noise];
        // Half of a number is a number.
        damages
            .extend((original.len() > 6).then(|| original[..original.len().min(100) / 3].to_vec()));
        for damage in damages {
            host.write(&path, &damage);
            assert_eq!(
                grades(&host.grade()),
                expected,
                "{path} as {:?}",
                &damage[..damage.len().min(8)]
            );
        }
        host.break_reads(&path);
        assert_eq!(grades(&host.grade()), expected, "{path} unreadable");
        host.remove(&path);
        host.write(&path, original);
    }
}

#[test]
fn one_flipped_bit_in_an_ata_page_is_not_believed() {
    let host = rich_host();
    let path = format!("{ATA_DUMP}/ata-smart-data.bin");
    let mut page = std::fs::read(host.path(&path)).unwrap();
    page[8] ^= 0x10;
    host.write(&path, &page);
    host.grade().is("disk.smart", "sda", Unknown, "garbled");

    // With no checksum at all, only the table's shape tells.
    (page[8], page[511]) = (0, 0);
    host.write(&path, &page);
    host.grade().is("disk.smart", "sda", Pass, "");
    page[..500].iter_mut().zip(1..).for_each(|(byte, step)| *byte = (step * 7) as u8);
    host.write(&path, &page);
    host.grade().is("disk.smart", "sda", Unknown, "garbled");
}

#[test]
fn files_that_hang_hold_up_neither_the_report_nor_other_checks() {
    let host = rich_host();
    let expected = grades_with_unknown(&host.grade(), &needed_files());
    needed_files().iter().for_each(|(path, ..)| host.hang(path));
    let mut watch = host.watch();
    assert_eq!(grades(&watch.sample()), expected);
    assert_eq!(grades(&watch.sample()), expected);

    let started = Instant::now();
    host.run("report").exits(0).says("did not return in time");
    assert!(started.elapsed() < Duration::from_secs(5));
}

#[test]
fn no_content_of_any_file_makes_the_agent_panic() {
    fn files(directory: &std::path::Path, found: &mut Vec<std::path::PathBuf>) {
        for entry in std::fs::read_dir(directory).unwrap().map(Result::unwrap) {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => files(&entry.path(), found),
                kind if kind.is_file() => found.push(entry.path()),
                _ => {}
            }
        }
    }
    let host = rich_host();
    let mut paths = Vec::new();
    files(&host.path(""), &mut paths);
    for path in &paths {
        let original = std::fs::read(path).unwrap();
        let huge =
            String::from_utf8_lossy(&original).replace(char::is_numeric, "18446744073709551615");
        for content in [
            &*huge,
            "18446744073709551615",
            "-9223372036854775808",
            "NaN",
            "1e300",
            "some",
            "é\u{1b}[2J",
            "",
        ] {
            std::fs::write(path, content).unwrap();
            let graded = host.grade();
            let shown = serde_json::to_string(&graded.checks).unwrap();
            assert!(
                !shown.contains("a bug in nodewell") && !shown.contains("\\u001b"),
                "{path:?} as {content:?}"
            );
        }
        std::fs::write(path, original).unwrap();
    }
}
