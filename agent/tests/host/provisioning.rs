//! `--expect`, `profile`, `snapshot`, and a watch.

use nodewell_assess::summary::Summary;
use nodewell_proto::Grade::Warn;
use serde_json::{Value, json};

use crate::host::{Graded, Host, Ran};
use crate::pages::{Nvme, SOUND};

fn expecting(host: &Host, file: &str) -> Ran {
    host.write("expect.toml", file);
    host.run("report --expect expect.toml")
}

fn server() -> Host {
    let host = Host::with_nvme(SOUND);
    host.fill(
        "sys/bus/pci/devices/0000:02:00.0",
        &[("current_link_width", "4"), ("max_link_width", "4")],
    );
    host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
    host.dump_ata("Big Disk", &[(9, 100, 12)]);
    host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    host.add_drm(&host.add_pci("0000:04:00.0", "0x030000", "1a03:2000", "ast"), &["card1"]);
    host.fill(
        "sys/class/net/eno1",
        &[("device/class", "0x020000"), ("carrier", "1"), ("speed", "10000")],
    );
    host
}

#[test]
fn a_host_that_has_everything_passes_the_gate() {
    let file = "\u{feff}require = ['disk.smart', 'gpu.render']\r\n\
        cpu = { min_threads = 2, model = 'fast cpu' }\r\nmemory = { min = '64G' }\r\nswap = { enabled = false }\r\n\
        [[gpu]]\r\ndriver = 'amdgpu'\r\ncount = 1\r\nrender = true\r\n\
        [[disk]]\r\nmin_size = '900 GB'\r\n\
        [[disk]]\r\nkind = 'nvme'\r\nfirmware = '7.*'\r\nmin_pcie_width = 4\r\n\
        [[disk]]\r\nkind = 'ssd'\r\ncount = 0\r\n\
        [[net]]\r\nmin_speed = '10G'\r\n";
    expecting(&server(), file).exits(0).says("1 disk with at least 900 GB: sda");
}

#[test]
fn each_unmet_line_fails_and_names_what_was_found() {
    let host = server();
    let cases = [
        ("cpu.min_threads = 32", "expected at least 32 threads; found 2 threads"),
        ("memory.min = '120GiB'", "expected at least 120 GiB; found 64 GiB"),
        ("swap.enabled = true", "expected swap; found no swap"),
        ("host.model = 'R740'", "expected model R740; found no model"),
        ("[[gpu]]\ncount = 2", "expected 2 GPUs; found 1 (card0)"),
        ("[[gpu]]\ndriver = 'nvidia'", "found none; card0 has driver amdgpu"),
        ("[[disk]]\nkind = 'nvme'\nmin_size = '1TB'", "nvme0 has 960 GB; sda has kind hdd"),
        ("[[disk]]\nmin_pcie_width = 8", "nvme0 has PCIe x4"),
        (
            "[[disk]]\ncount = 2\nmax_power_on_hours = 100",
            "found 1 (sda); nvme0 has 9000 power-on hours",
        ),
        ("[[disk]]\nkind = 'hdd'\n[[disk]]\nmodel = 'Big'", "sda counts for another line"),
        ("[[disk]]\nkind = 'hdd'\ncount = 0", "found 1 (sda)"),
        ("[[net]]\nmin_speed = '25G'", "eno1 has 10 Gb/s"),
        ("require = ['memory.ecc']", "memory.ecc must be measured, but it is skip"),
    ];
    for (file, words) in cases {
        expecting(&host, file).exits(2).says(words);
    }
    host.remove("run");
    expecting(&host, "require = ['disk.smart']")
        .exits(2)
        .says("nvme0 is unknown")
        .says("smart-dump");
    expecting(&host, "[[disk]]\nmax_power_on_hours = 99999").exits(2).says("unknown without SMART");
    expecting(&host, "").exits(3).says("asks for nothing");
    expecting(&host, "cpu.min_threads = -1").exits(3).says("expected a whole number from 0 up");
    expecting(&host, "[[disk]]\nkind = 'nvm'")
        .exits(3)
        .says("line 2: unknown value `nvm`; did you mean `nvme`?");
    expecting(&host, "\nmemory = { min = '12 gigs' }")
        .exits(3)
        .says("line 2: `12 gigs` is not a size");
}

#[test]
fn a_profile_accepts_a_like_machine_and_no_lesser_one() {
    let host = server();
    let profile = host.run("profile").exits(0).stdout;
    expecting(&host, &profile).exits(0);
    let insisting: String = profile
        .lines()
        .map(|line| {
            format!(
                "{}\n",
                line.strip_prefix("# ").filter(|line| line.contains(" = ")).unwrap_or(line)
            )
        })
        .collect();
    expecting(&host, &insisting).exits(0).says("firmware");

    host.write(
        "proc/meminfo",
        "MemTotal: 66500000 kB\nMemAvailable: 60000000 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n",
    );
    host.write("sys/block/sda/size", "7500000000\n");
    expecting(&host, &profile).exits(0);
    host.write(
        "proc/meminfo",
        "MemTotal: 62914560 kB\nMemAvailable: 60000000 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n",
    );
    host.remove("sys/block/sda");
    expecting(&host, &profile).exits(2).says("FAIL     expect.memory").says("FAIL     expect.disk");
}

#[test]
fn a_profile_does_not_ask_for_an_attached_volume() {
    let host = server();
    let profile = host.run("profile").exits(0).stdout;
    host.add_scsi("sdb", "session1", "LIO-ORG", "VOLUME1");
    assert_eq!(host.grade().subjects("disk.smart").len(), 3);
    assert_eq!(host.run("profile").exits(0).stdout, profile);
}

fn unpacked_snapshot(host: &Host, flags: &str) -> Host {
    host.run(&format!("snapshot out.tar.gz{flags}")).exits(0);
    let copy = Host::empty();
    let archive =
        flate2::read::GzDecoder::new(std::fs::File::open(host.path("out.tar.gz")).unwrap());
    tar::Archive::new(archive).unpack(copy.path("")).unwrap();
    copy
}

#[test]
fn an_unpacked_snapshot_is_graded_as_its_host() {
    for host in [server(), Host::qemu()] {
        assert_eq!(unpacked_snapshot(&host, "").grade().checks, host.grade().checks);
    }
    let copy = unpacked_snapshot(&server(), "");
    copy.write("nodewell-snapshot/manifest", "version=2\n");
    copy.run("report").exits(3).says("newer nodewell-agent");
}

#[test]
fn an_anonymous_snapshot_keeps_the_grades_and_no_names() {
    let host = server();
    host.write("proc/1/mountinfo", "1 0 9:1 / / rw - xfs /dev/mapper/rack3--07--vg-root rw\n2 1 0:5 / /home rw - nfs filer:/home rw\n");
    let copy = unpacked_snapshot(&host, " --anonymize");
    let grades = |graded: Graded| {
        graded.checks.into_iter().map(|check| (check.id, check.grade)).collect::<Vec<_>>()
    };
    assert_eq!(grades(copy.grade()), grades(host.grade()));

    let mut archive = Vec::new();
    let file = std::fs::File::open(host.path("out.tar.gz")).unwrap();
    std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(file), &mut archive).unwrap();
    let archive = String::from_utf8_lossy(&archive);
    for name in ["rack3", "filer", "LABNVME1", "LABSATA1", "ALSBTA1A"] {
        assert!(!archive.contains(name), "{name}");
    }
}

#[test]
fn a_watch_keeps_the_worst_grade_the_peaks_and_the_growth() {
    let host = Host::with_nvme(SOUND);
    let chip = host.add_chip(
        "hwmon0",
        "sys/devices/platform/chip",
        &[("name", "chip"), ("temp1_max", "80000")],
    );
    let (mut watch, mut summary) =
        (host.watch_with("daemon.confirm_samples = 1"), Summary::default());
    for (celsius, available, used) in [("50000", 30, 3), ("88000", 9, 3), ("60000", 20, 4)] {
        host.fill(&chip, &[("temp1_input", celsius)]);
        host.set_memory(available, 0, 0);
        host.dump_nvme(Nvme { used, ..SOUND });
        let Graded { facts, checks } = watch.sample();
        summary.add(&facts, checks);
    }
    Graded { checks: summary.checks(), facts: Default::default() }.is(
        "thermal.sensor",
        "chip/temp1",
        Warn,
        "88 °C",
    );
    let peak = |id, key| {
        summary.peaks().into_iter().find(|it| it.id == id && it.key == key).unwrap().value
    };
    assert_eq!(peak("thermal.sensor", "temperature_celsius"), 88.into());
    assert_eq!(peak("memory.available", "available_percent"), 14.1.into());
    let grown: Vec<_> =
        summary.growth().into_iter().filter(|it| it.growth != 0.into()).map(|it| it.key).collect();
    assert_eq!(grown, ["percentage_used"]);
}

#[test]
fn a_watch_shows_its_progress_and_takes_the_shipped_policy() {
    let host = server();
    host.write("proc/pressure/cpu", "some avg10=99.00 avg60=99.00 avg300=99.00 total=1\n");
    host.run("report --for 300ms").exits(1).says("so far: warn").says("Peaks over");
    host.write("burn-in.toml", include_str!("../../../packaging/burn-in/policy.toml"));
    let report = host.run("report --for 300ms --policy burn-in.toml --format json").exits(0).json();
    assert!(report["watch"]["samples"].as_u64() >= Some(2));
}

#[test]
fn a_baseline_counts_growth_a_vanished_device_and_a_reboot() {
    let host = server();
    host.write("before.json", host.run("report --format json").stdout);
    let compare = || host.run("report --baseline before.json");
    compare().exits(0).says("no reboot since the baseline");

    host.dump_nvme(Nvme { media_errors: 2, ..SOUND });
    compare().exits(2).says("2 of them new").says("+2 (0 to 2)");
    let report = host.run("report --baseline before.json --format json").json();
    let is_errors = |it: &&Value| it["key"] == "media_errors";
    assert_eq!(
        report["growth"].as_array().unwrap().iter().find(is_errors).unwrap()["growth"],
        json!(2)
    );
    host.dump_nvme(SOUND);

    host.write("proc/sys/kernel/random/boot_id", "second-boot\n");
    compare().exits(2).says("has rebooted");
    host.write("proc/sys/kernel/random/boot_id", "first-boot\n");
    host.remove("sys/class/net/eno1");
    host.remove("sys/block/sda");
    compare().exits(2).says("(LABSATA1) was there and is gone").says("FAIL     net.link");

    host.write("before.json", "rack3-07: pass");
    compare().exits(3).says("is not the output of `nodewell-agent report --format json`");
}
