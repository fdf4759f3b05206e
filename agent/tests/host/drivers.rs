//! What each hwmon driver means by its readings and limits.

use nodewell_proto::Grade::{self, Fail, Pass, Skip, Unknown, Warn};

use crate::host::Host;

const ID: &str = "thermal.sensor";

/// Each input is a label, and its reading, `max`, `crit` and `emergency` in degrees.
fn add(host: &Host, name: &str, inputs: &[(&str, [i32; 4])]) -> String {
    let chip = host.add_chip(
        &format!("hwmon-{name}"),
        &format!("sys/devices/platform/{name}.0"),
        &[("name", name)],
    );
    for (number, (label, degrees)) in (1..).zip(inputs) {
        host.write(format!("{chip}/temp{number}_label"), label);
        for (file, degrees) in ["input", "max", "crit", "emergency"].iter().zip(degrees) {
            host.write(format!("{chip}/temp{number}_{file}"), format!("{degrees}000\n"));
        }
    }
    chip
}

fn alarms(host: &Host) -> Vec<(String, Grade)> {
    let checks = host.grade().checks.into_iter();
    checks.filter(|it| it.grade().is_alarm()).map(|it| (it.subject.clone(), it.grade())).collect()
}

#[test]
fn a_limit_means_what_its_driver_means() {
    // With these limits, the first readings that warn and that fail.
    let drivers = [
        ("coretemp", [80, 100, 0], 100, None),
        ("k10temp", [70, 0, 0], 96, None),
        ("k10temp", [70, 90, 0], 90, None),
        ("amdgpu", [0, 110, 115], 110, Some(113)),
        ("amdgpu", [0, 94, 0], 89, Some(94)),
        ("nouveau", [95, 105, 135], 95, Some(105)),
        ("xe", [60, 100, 125], 100, Some(123)),
        ("i915", [0, 0, 0], 95, None),
        ("nvme", [75, 85, 0], 75, Some(85)),
        ("drivetemp", [40, 60, 0], 55, Some(60)),
        ("drivetemp", [55, 55, 0], 55, None),
        ("drivetemp", [60, 70, 0], 60, Some(70)),
        ("nct6798", [80, 90, 0], 95, None),
        ("jc42", [82, 95, 0], 82, None),
        ("spd5118", [55, 85, 0], 85, None),
        ("acpitz", [0, 105, 0], 100, Some(103)),
        ("mlx5", [0, 105, 0], 100, Some(105)),
        ("bnxt_en", [95, 105, 110], 95, Some(105)),
    ];
    for (name, [max, critical, emergency], warn, fail) in drivers {
        let hottest = fail.map_or(vec![(120, Warn)], |fail| vec![(fail - 1, Warn), (fail, Fail)]);
        for (celsius, grade) in [(warn - 1, Pass), (warn, Warn)].into_iter().chain(hottest) {
            let host = Host::bare();
            add(&host, name, &[("edge", [celsius, max, critical, emergency])]);
            host.grade().is(ID, &format!("{name}/edge"), grade, &format!("{celsius} °C"));
        }
    }
}

#[test]
fn one_hot_package_is_one_alarm() {
    let (host, hot) = (Host::bare(), [100, 80, 100, 0]);
    let chip = add(&host, "coretemp", &[("Core 0", hot), ("Core 1", hot), ("Package id 0", hot)]);
    host.fill("sys/class/thermal/thermal_zone0", &[("type", "x86_pkg_temp"), ("temp", "100000")]);
    add(&host, "nct6798", &[("PECI Agent 0", [99, 80, 90, 0])]);
    assert_eq!(alarms(&host), [("coretemp/Package id 0".to_owned(), Warn)]);
    host.grade().is(ID, "coretemp/Core 1", Skip, "Package id 0 alarms for it");

    let mut watch = host.watch();
    watch.sample();
    host.fill(&chip, &[("temp3_input", "98000")]);
    watch.settled().is(ID, "coretemp/Package id 0", Warn, "100 °C, and now 98 °C");
}

#[test]
fn a_gpus_worst_sensor_alarms_unless_it_is_switched_off() {
    let host = Host::bare();
    add(&host, "amdgpu", &[("edge", [100, 0, 100, 105]), ("junction", [114, 0, 110, 115])]);
    assert_eq!(alarms(&host), [("amdgpu/junction".to_owned(), Fail)]);
    let policy =
        "[[ignore]]\nid = 'thermal.sensor'\nsubject = 'amdgpu/junction'\nreason = 'broken'";
    host.watch_with(policy).sample().is(ID, "amdgpu/edge", Warn, "100 °C");
}

#[test]
fn a_control_scale_and_an_inner_sensor_are_not_judged() {
    let host = Host::bare();
    add(&host, "k10temp", &[("Tctl", [97, 0, 0, 0]), ("Tdie", [70, 0, 0, 0])]);
    add(&host, "nvme", &[("Composite", [60, 75, 85, 0]), ("Sensor 1", [95, 65_262, 0, 0])]);
    assert_eq!(alarms(&host), []);
    host.grade().is(ID, "k10temp/Tctl", Skip, "control scale");

    let alone = Host::bare();
    add(&alone, "k10temp", &[("Tctl", [97, 0, 0, 0])]);
    assert_eq!(alarms(&alone), [("k10temp/Tctl".to_owned(), Warn)]);
}

#[test]
fn a_placeholder_is_no_reading() {
    let host = Host::bare();
    host.fill("sys/class/thermal/thermal_zone0", &[("type", "PMIC-Die"), ("temp", "100000")]);
    let chip = add(
        &host,
        "applesmc",
        &[("A", [127, 0, 0, 0]), ("B", [129, 0, 0, 0]), ("C", [50, 0, 0, 0])],
    );
    let mut watch = host.watch();
    let graded = watch.sample();
    for subject in ["thermal_zone0/PMIC-Die", "applesmc/A", "applesmc/B"] {
        assert_eq!(graded.is(ID, subject, Skip, "placeholder").number("temperature_celsius"), None);
    }
    host.fill(&chip, &[("temp3_input", "127000")]);
    watch.sample().is(ID, "applesmc/C", Unknown, "not plausible");
}

#[test]
fn an_alarm_shows_the_reading_that_caused_it() {
    let host = Host::bare();
    let chip = add(&host, "nvme", &[("Composite", [90, 75, 85, 0])]);
    let mut watch = host.watch();
    watch.sample().is(ID, "nvme/Composite", Fail, "90 °C; its critical limit is 85 °C");
    host.fill(&chip, &[("temp1_input", "60000")]);
    watch.sample().is(ID, "nvme/Composite", Fail, "90 °C, and now 60 °C; its critical limit");
    watch.settled().is(ID, "nvme/Composite", Pass, "60 °C; its maximum");
}
