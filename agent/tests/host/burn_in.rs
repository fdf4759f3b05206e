//! The `burn_in.*` checks, on a clock that the test moves. The provisioning lab has the real loads.

use std::path::Path;

use nodewell_assess::burn_in::{BurnIn, Load, Loaded, Moment};
use nodewell_collector::{Root, Volume};
use nodewell_proto::Grade::{Fail, Pass, Warn};

use crate::host::{Graded, Host};
use crate::pages::{Nvme, SOUND};

/// A watch of 1,000 seconds in 20 samples. `step` changes the host, and gives the loads.
fn burn_in(host: &Host, mut step: impl FnMut(u32) -> Vec<Load>) -> Graded {
    let (mut watch, mut burn_in) = (host.watch(), BurnIn::new(Default::default(), 1000.0));
    let sample = |number| {
        let loads = &step(number);
        let Graded { facts, checks } = watch.after(50.0);
        let (seconds, is_last) = (f64::from(number) * 50.0, number == 20);
        let moment =
            Moment { seconds, is_last, facts: &facts, checks: &checks, loads, failures: &[] };
        Graded { checks: burn_in.assess(&moment), facts }
    };
    (1..=20).map(sample).reduce(|_, later| later).unwrap()
}

fn load(part: Loaded, busy_percent: f64, megabytes_per_second: f64) -> Vec<Load> {
    let (busy_percent, megabytes_per_second) = (Some(busy_percent), Some(megabytes_per_second));
    vec![Load { part, seconds: 50.0, busy_percent, megabytes_per_second, ..Load::default() }]
}

#[test]
fn a_part_must_be_under_load_for_nearly_the_whole_time() {
    let host = Host::bare();
    let until =
        |part, last| burn_in(&host, |step| load(part, if step <= last { 99.0 } else { 3.0 }, 1.0));
    until(Loaded::Cpu, 19).is("burn_in.load", "", Pass, "94% busy on average");
    until(Loaded::Cpu, 18).is(
        "burn_in.load",
        "",
        Fail,
        "not tested: under load for 15 minutes of 17",
    );
    until(Loaded::Disk, 18).is("burn_in.load", "", Fail, "not tested");
    until(Loaded::Gpu, 0).is("burn_in.load", "", Warn, "not tested");
    burn_in(&host, |_| load(Loaded::Cpu, 50.0, 0.0)).is("burn_in.load", "", Fail, "50% busy");
}

#[test]
fn a_disk_is_under_load_if_it_is_fast_or_busy_but_not_if_it_hangs() {
    for (busy, rate, grade) in
        [(0.0, 900.0, Pass), (100.0, 0.5, Pass), (100.0, 0.0, Fail), (2.0, 0.1, Fail)]
    {
        burn_in(&Host::bare(), |_| load(Loaded::Disk, busy, rate)).is(
            "burn_in.load",
            "",
            grade,
            "MB/s",
        );
    }
}

#[test]
fn a_drives_health_must_be_read_throughout() {
    let unread_in = |steps: &[u32]| {
        let host = Host::with_nvme(SOUND);
        burn_in(&host, |step| {
            host.dump_nvme(SOUND);
            if steps.contains(&step) {
                host.remove("run");
            }
            Vec::new()
        })
    };
    unread_in(&[7]).is("burn_in.drive", "nvme0", Pass, "throughout");
    unread_in(&[7, 8, 9]).is("burn_in.drive", "nvme0", Fail, "not read for 3 minutes");
    unread_in(&[20]).is("burn_in.drive", "nvme0", Fail, "not read at the end");
}

#[test]
fn spare_that_falls_fails() {
    let host = Host::with_nvme(SOUND);
    host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
    host.write("sys/block/sda/queue/rotational", "0\n");
    let graded = burn_in(&host, |step| {
        host.dump_nvme(Nvme { spare: if step < 9 { 100 } else { 98 }, ..SOUND });
        host.dump_ata("INTEL SSDSC2KB960G8", &[(5, 100, (step / 10).into())]);
        Vec::new()
    });
    graded.is("burn_in.drive", "nvme0", Fail, "its spare fell from 100% to 98%");
    graded.is("burn_in.drive", "sda", Fail, "2 blocks from its spare");
}

#[test]
fn throttling_counts_against_the_watchs_own_length() {
    let growing_by = |events: u32, milliseconds: u32| {
        let host = Host::bare();
        burn_in(&host, |step| {
            let [events, time] =
                [events, milliseconds].map(|each| (900_000 + step * each).to_string());
            let files = [("core_throttle_count", &*events), ("core_throttle_total_time_ms", &time)];
            host.fill("sys/devices/system/cpu/cpu0/thermal_throttle", &files);
            Vec::new()
        })
    };
    growing_by(0, 0).is("burn_in.throttle", "", Pass, "no CPU");
    growing_by(500, 1000).is("burn_in.throttle", "", Pass, "1.9%");
    growing_by(5, 3000).is("burn_in.throttle", "", Fail, "5.7%");
    growing_by(500, 0).is("burn_in.throttle", "", Fail, "9500 times");
}

#[test]
fn counters_that_stand_still_prove_nothing() {
    let host = Host::bare();
    host.write("proc/stat", "cpu  900 0 0 5 0 0 0 0 0 0\n");
    host.run("report --for 1500ms --burn-in").exits(2).says("rack3-07: fail").says("not tested");
}

#[test]
fn a_load_that_failed_ends_the_watch_and_heads_the_report() {
    let host = Host::bare();
    host.write("loads/fio-1.load", "failed with status 1: verify: bad magic header\n");
    host.run("report --for 1h --burn-in --loads loads")
        .exits(2)
        .says("rack3-07: fail")
        .says("bad magic");
}

#[test]
fn a_gpu_with_no_counter_is_tested_only_if_its_load_proves_it() {
    let host = Host::bare();
    host.add_pci("0000:03:00.0", "0x030200", "10de:2330", "nvidia");
    host.write(
        "policy.toml",
        "[[ignore]]\nid = 'burn_in.load'\nsubject = 'CPUs'\nreason = 'made up'",
    );
    host.write("loads/gpu.load", "done\n");
    let watch = || host.run("report --for 400ms --burn-in --loads loads --policy policy.toml");
    watch().exits(1).says("rack3-07: warn").says("not tested");
    host.write("loads/0000:03:00.0.gpu", "100, 71\n");
    watch().exits(0).says("100% busy on average").says("temperature_celsius  71");
}

#[test]
fn a_directory_is_traced_to_what_holds_it() {
    let host = Host::bare();
    host.write(
        "proc/1/mountinfo",
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:40 / /a\\040b rw shared:1 - btrfs /dev/sdb rw\n\
         3 1 0:41 / /tank rw - zfs tank/ci rw\n4 1 0:42 / /tmp rw - tmpfs tmpfs rw\n",
    );
    let row = |name| format!("{name} 1 0 2 0 1 0 4 0 0 7 0\n");
    host.write("proc/diskstats", ["8 1 sda1", "8 16 sdb", "8 32 sdc"].map(row).concat());
    host.fill("sys/fs/btrfs/1234/devices", &[("sdb", ""), ("sdc", "")]);
    host.write("proc/spl/kstat/zfs/tank/objset-0x36", "dataset_name 7 tank/ci\nnwritten 4 99\n");
    let root = Root::open(Some(&host.path(""))).unwrap();
    let held = |directory| {
        let volume = Volume::holding(&root, Path::new(directory))?;
        Some((volume.name(), volume.work(&root)?.bytes))
    };
    assert_eq!(held("/tmpfiles"), Some(("sda1".into(), 6 * 512)));
    assert_eq!(held("/a b/c"), Some(("sdb, sdc".into(), 12 * 512)));
    assert_eq!(held("/tank"), Some(("tank/ci".into(), 99)));
    assert_eq!(held("/tmp/x"), None);
}
