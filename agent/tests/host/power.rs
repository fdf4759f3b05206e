use std::time::Duration;

use nodewell_collector::Dump;
use nodewell_proto::Grade::{Fail, Pass, Skip, Warn};
use nodewell_proto::{BmcEvent, BmcLog, Platform};

use crate::host::{DAY, Host, START};

const DEVICE: &str = "sys/devices/platform/chip";
const CPUFREQ: &str = "sys/devices/system/cpu/cpu0/cpufreq";

#[test]
fn a_supplys_alarm_warns_with_its_reading() {
    let host = Host::bare();
    let files = [
        ("name", "pmbus"),
        ("in1_label", "vin"),
        ("in1_input", "88500"),
        ("in1_lcrit_alarm", "0"),
        ("power1_cap_alarm", "1"),
    ];
    let chip = host.add_chip("hwmon0", DEVICE, &files);
    host.grade().is("power.supply", "pmbus", Pass, "1 alarm clear");
    host.fill(&chip, &[("in1_lcrit_alarm", "1")]);
    host.grade().is("power.supply", "pmbus", Warn, "vin lcrit alarm at 88.5 V");
}

#[test]
fn a_mainboards_alarm_needs_limits_that_make_sense() {
    let host = Host::bare();
    let files = [
        ("name", "nct6798"),
        ("in1_input", "2900"),
        ("in1_min", "0"),
        ("in1_max", "0"),
        ("in1_alarm", "1"),
    ];
    let chip = host.add_chip("hwmon0", DEVICE, &files);
    host.grade().has_no_alarm();
    host.fill(&chip, &[("in1_min", "3135"), ("in1_max", "3465")]);
    host.grade().is("power.supply", "nct6798", Warn, "in1 alarm at 2.9 V");
}

#[test]
fn a_raspberry_pis_dip_is_remembered_and_the_log_has_those_between_samples() {
    let host = Host::bare();
    let chip = host.add_chip("hwmon0", DEVICE, &[("name", "rpi_volt"), ("in0_lcrit_alarm", "1")]);
    let mut watch = host.watch();
    watch.sample();
    host.fill(&chip, &[("in0_lcrit_alarm", "0")]);
    watch.settled().is("power.supply", "rpi_volt", Warn, "too low");
    watch.after(2.0 * DAY).has_no_alarm();
    host.log(100, "hwmon hwmon0: Undervoltage detected!");
    watch.sample().is("power.supply", "rpi_volt", Warn, "logged once");
}

#[test]
fn a_slow_cpu_is_a_fault_only_while_it_is_busy() {
    let host = Host::bare();
    host.fill(
        CPUFREQ,
        &[
            ("cpuinfo_max_freq", "3500000"),
            ("scaling_max_freq", "3500000"),
            ("scaling_cur_freq", "800000"),
        ],
    );
    let (mut watch, mut ticks) = (host.watch(), (0, 0));
    let mut after = |worked: u64| {
        let samples = (0..3).map(|_| {
            ticks = (ticks.0 + worked, ticks.1 + 100 - worked);
            host.write("proc/stat", format!("cpu  0 0 0 0\ncpu0 {} 0 0 {}\n", ticks.0, ticks.1));
            watch.sample()
        });
        samples.collect::<Vec<_>>().pop().unwrap()
    };
    after(5).is("power.cpu", "", Pass, "free to run");
    after(99).is("power.cpu", "", Warn, "800 of 3500 MHz");
    after(5).is("power.cpu", "", Warn, "last busy");
    host.fill(CPUFREQ, &[("scaling_cur_freq", "2400000")]);
    after(99).is("power.cpu", "", Pass, "busy at 2400");
    host.fill(CPUFREQ, &[("bios_limit", "1200000")]);
    after(5).is("power.cpu", "", Warn, "the firmware limits");
    host.fill(CPUFREQ, &[("base_frequency", "1200000")]);
    after(5).is("power.cpu", "", Pass, "");
}

#[test]
fn the_bmcs_old_and_cleared_events_are_no_fault() {
    let host = Host::bare();
    host.write("proc/uptime", "600.00 1.00\n");
    host.grade().is("bmc.log", "", Skip, "no dump");
    let save = |sensor_type, deasserted, days: f64| {
        let at_unix = Some((START - days * DAY) as i64);
        let event = BmcEvent {
            record: 1,
            sensor_type,
            sensor: 7,
            event_type: 0x6f,
            offset: 1,
            deasserted,
            at_unix,
        };
        let bmc = Some(BmcLog { entries: 1, events: vec![event], ..BmcLog::default() });
        Platform { bmc, ..Platform::default() }
            .save(&host.path("run/nodewell/platform"), None)
            .unwrap();
        host.grade()
    };
    save(0x08, false, 0.0).is("bmc.log", "", Warn, "a failed power supply (sensor 0x07)");
    save(0x08, true, 0.0).is("bmc.log", "", Pass, "");
    save(0x08, false, 30.0).is("bmc.log", "", Pass, "");
    save(0x0c, false, 30.0).is("bmc.log", "", Pass, "");
    save(0x0c, true, 0.5).is("bmc.log", "", Fail, "uncorrected memory error");
    let mut watch = host.watch();
    watch.sample();
    watch.after(9.0 * DAY).is("bmc.log", "", Fail, "uncorrected memory error");
    host.age("run/nodewell/platform/dump.json", Duration::from_hours(1));
    watch.sample().is("bmc.log", "", Fail, "overdue");
    // As after `ipmitool sel clear`.
    let cleared = Platform { bmc: Some(BmcLog::default()), ..Platform::default() };
    cleared.save(&host.path("run/nodewell/platform"), None).unwrap();
    let failed = watch.settled().is("bmc.log", "", Fail, "its record is gone").clone();
    watch.acknowledge(&failed);
    watch.sample().has_no_alarm();
}

#[test]
fn a_panic_in_pstore_warns_with_its_last_words() {
    let host = Host::bare();
    let path = "var/lib/systemd/pstore/1800000000/001/dmesg-efi-180000000001001";
    let record = "Panic#1 Part1\n<12>[   1.0] BUG: forged\n\
        <0>[  36.4] mce: [Hardware Error]: CPU 0: Machine Check Exception: 5 Bank 1: be00000000800400\n\
        <0>[  36.5] Kernel panic - not syncing: Fatal local machine check\n<0>[  36.6] Kernel Offset: 0x1\n";
    host.write(path, record);
    host.run("platform-dump").exits(0).says("pstore: 1 panics");
    let report = host.run("report --format json").exits(1).says("panicked on a machine check");
    assert!(
        report.stdout.contains("Fatal local machine check") && !report.stdout.contains("forged")
    );
    host.anonymous_copy(&["Bank 1"]).run("report").exits(1).says("the kernel panicked");

    host.age(path, Duration::from_hours(48));
    host.run("platform-dump").exits(0);
    host.run("report").exits(0);
}
