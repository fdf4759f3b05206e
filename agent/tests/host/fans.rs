use nodewell_proto::Grade::{self, Fail, Pass, Skip, Warn};

use crate::host::Host;

const ID: &str = "thermal.fan";

/// Each fan is its speed, its minimum, its alarm and its PWM.
fn with_fans(name: &str, fans: &[[u32; 4]]) -> (Host, String) {
    let host = Host::bare();
    let files = [("name", name), ("temp1_input", "40000")];
    let chip = host.add_chip("hwmon0", "sys/devices/platform/chip.0", &files);
    for (number, fan) in (1..).zip(fans) {
        for (file, value) in ["fan#_input", "fan#_min", "fan#_alarm", "pwm#"].iter().zip(fan) {
            host.write(
                format!("{chip}/{}", file.replace('#', &number.to_string())),
                value.to_string(),
            );
        }
    }
    (host, chip)
}

#[track_caller]
fn first_is(name: &str, fans: &[[u32; 4]], grade: Grade, words: &str) {
    with_fans(name, fans).0.grade().is(ID, &format!("{name}/fan1"), grade, words);
}

#[test]
fn a_fan_that_turns_is_judged_by_its_speed_and_not_by_a_latched_flag() {
    first_is("nct7904", &[[1819, 600, 1, 128]], Pass, "1819 rpm");
    first_is("applesmc", &[[1190, 1200, 0, 128]], Pass, "");
    first_is("nct6798", &[[1190, 1200, 1, 128]], Warn, "1190 rpm; its minimum is 1200 rpm");
    first_is("dell_smm", &[[700, 1000, 0, 128]], Warn, "700 rpm");
    first_is("dell_smm", &[[120, 1000, 0, 128]], Fail, "120 rpm");
}

#[test]
fn a_header_whose_fan_never_turned_is_empty() {
    let turning = [1157, 712, 0, 128];
    for empty in [[0, 0, 1, 255], [0, 10, 1, 128], [0, 329, 1, 128], [0, 712, 1, 128]] {
        first_is("w83795adg", &[empty, turning], Skip, "empty header");
    }
    first_is("w83795adg", &[[0, 900, 1, 128], turning], Warn, "has not turned");
}

#[test]
fn a_fan_that_stands_at_full_power_fails_on_pwmfan_or_once_it_has_turned() {
    first_is("pwmfan", &[[0, 0, 0, 255]], Fail, "full power");
    first_is("pwmfan", &[[0, 0, 0, 20]], Skip, "at rest");
    let (host, chip) = with_fans("pwmfan", &[[0, 0, 0, 255]]);
    host.fill(&chip, &[("pwm1_enable", "0")]);
    host.grade().has_no_alarm();

    let (host, chip) = with_fans("nct6798", &[[900, 0, 0, 255], [0, 0, 0, 255]]);
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.fill(&chip, &[("fan1_input", "0")]);
    watch.settled().is(ID, "nct6798/fan1", Fail, "0 rpm, although it is driven at full power");
    host.write("proc/sys/kernel/random/boot_id", "second-boot\n");
    let graded = watch.settled();
    graded.is(ID, "nct6798/fan1", Fail, "full power");
    graded.is(ID, "nct6798/fan2", Skip, "empty header");
}

#[test]
fn a_fan_that_stops_with_its_alarm_set_fails_unless_it_was_switched_off() {
    let (host, chip) = with_fans("it8728", &[[900, 600, 0, 128]]);
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.fill(&chip, &[("fan1_input", "0"), ("fan1_alarm", "1"), ("pwm1", "0")]);
    watch.settled().is(ID, "it8728/fan1", Pass, "at rest");
    host.fill(&chip, &[("pwm1", "128")]);
    watch.settled().is(ID, "it8728/fan1", Fail, "its alarm is set");
}

#[test]
fn a_stopped_fan_fails_when_its_device_is_hot() {
    let (host, chip) = with_fans("amdgpu", &[[0, 500, 0, 76]]);
    host.fill(&chip, &[("temp1_crit", "100000"), ("temp1_emergency", "105000")]);
    host.grade().is(ID, "amdgpu/fan1", Pass, "at rest");
    host.fill(&chip, &[("temp1_input", "92000")]);
    host.grade().is(ID, "amdgpu/fan1", Fail, "stopped, and its device is at 92 °C");
}

#[test]
fn a_warm_mainboard_whose_headers_are_all_empty_is_no_fault() {
    let (host, chip) = with_fans("nct6798", &[[0, 0, 0, 255], [0, 0, 0, 255]]);
    host.fill(&chip, &[("temp1_input", "90000")]);
    host.grade().has_no_alarm();
}

#[test]
fn a_power_supplys_word_that_its_fan_is_broken_counts() {
    let (host, chip) = with_fans("pmbus", &[[0, 0, 0, 128]]);
    host.fill(&chip, &[("fan1_fault", "1")]);
    host.grade().is(ID, "pmbus/fan1", Fail, "broken");
}
