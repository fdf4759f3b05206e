use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};

use crate::host::Host;

const ID: &str = "thermal.sensor";

fn host_with(files: &[(&str, &str)]) -> (Host, String) {
    let host = Host::bare();
    let chip = host.add_chip("hwmon0", "sys/devices/platform/chip.0", files);
    (host, chip)
}

#[test]
fn each_sensor_has_its_own_limits_and_borrows_none() {
    let (host, _) = host_with(&[
        ("name", "nvme"),
        ("temp1_input", "75000"),
        ("temp1_max", "70000"),
        ("temp1_crit", "80000"),
        ("temp2_input", "82000"),
        ("temp3_input", "80000"),
        ("temp3_crit", "80000"),
        ("temp4_input", "90000"),
    ]);
    let graded = host.grade();
    let gauge = &graded.is(ID, "nvme/temp1", Warn, "75 °C; its maximum is 70 °C").gauges[0];
    assert_eq!((gauge.warn, gauge.fail), (Some(70.0), Some(80.0)));
    graded.is(ID, "nvme/temp2", Pass, "the usual limit is 85 °C");
    graded.is(ID, "nvme/temp3", Fail, "its critical limit is 80 °C");
    graded.is(ID, "nvme/temp4", Warn, "the usual limit");
}

#[test]
fn sentinels_are_not_taken_as_data() {
    let (host, _) = host_with(&[
        ("name", "nvme"),
        ("temp1_input", "45000"),
        ("temp1_max", "0"),
        ("temp1_crit", "-273150"),
        ("temp2_input", "110000"),
        ("temp2_max", "65261850"),
        ("temp3_input", "-273150"),
        ("temp4_input", "255000"),
        ("temp5_input", "127000"),
        ("temp5_fault", "1"),
    ]);
    let board = [
        ("name", "nct6798"),
        ("temp1_label", "AUXTIN0"),
        ("temp1_input", "109000"),
        ("temp1_max", "80000"),
    ];
    host.add_chip("hwmon1", "sys/devices/platform/nct6775.656", &board);
    host.add_chip(
        "hwmon2",
        "sys/devices/platform/k10",
        &[("name", "k10temp"), ("temp1_input", "78000"), ("temp1_max", "70000")],
    );
    let graded = host.grade();
    graded.is(ID, "nvme/temp1", Pass, "");
    graded.is(ID, "nvme/temp2", Warn, "the usual limit");
    assert_eq!(
        graded.is(ID, "nvme/temp3", Unknown, "not plausible").number("temperature_celsius"),
        None
    );
    graded.is(ID, "nvme/temp4", Unknown, "not plausible");
    graded.is(ID, "nvme/temp5", Unknown, "broken");
    graded.is(ID, "nct6798/AUXTIN0", Skip, "wired");
    graded.is(ID, "k10temp/temp1", Pass, "");
}

#[test]
fn a_spike_is_passed_over_and_an_alarm_clears_with_hysteresis() {
    let (host, chip) = host_with(&[
        ("name", "lm75"),
        ("temp1_input", "50000"),
        ("temp1_max", "80000"),
        ("temp1_crit", "100000"),
    ]);
    let mut watch = host.watch();
    let steps = [
        (50, Pass),
        (105, Pass),
        (50, Pass),
        (85, Pass),
        (105, Pass),
        (85, Warn),
        (79, Warn),
        (79, Warn),
        (79, Warn),
        (70, Warn),
        (70, Warn),
        (70, Pass),
    ];
    for (celsius, grade) in steps {
        host.write(format!("{chip}/temp1_input"), format!("{celsius}000\n"));
        watch.sample().is(ID, "lm75/temp1", grade, &format!("{celsius} °C"));
    }
}

#[test]
fn chips_with_one_label_are_told_apart_by_a_name_that_outlasts_a_reboot() {
    let graded = |entries: [&str; 2]| {
        let host = Host::bare();
        for (entry, device) in entries
            .into_iter()
            .zip(["sys/devices/platform/coretemp.0", "sys/devices/platform/coretemp.1"])
        {
            host.add_chip(
                entry,
                device,
                &[("name", "coretemp"), ("temp2_label", "Core 0"), ("temp2_input", "40000")],
            );
        }
        host.grade()
    };
    for graded in [graded(["hwmon0", "hwmon1"]), graded(["hwmon7", "hwmon2"])] {
        assert_eq!(
            graded.is(ID, "coretemp/Core 0@coretemp.0", Pass, "").identity,
            "coretemp.0/temp2"
        );
        assert_eq!(
            graded.is(ID, "coretemp/Core 0@coretemp.1", Pass, "").identity,
            "coretemp.1/temp2"
        );
    }
}

#[test]
fn a_thermal_zone_is_graded_once_by_its_trip_points() {
    let host = Host::qemu();
    assert_eq!(host.grade().subjects(ID), ["nvme0/Composite", "thermal_zone0/acpitz"]);
    let zone = "sys/class/thermal/thermal_zone0";
    host.fill(zone, &[("trip_point_1_type", "passive"), ("trip_point_1_temp", "42000")]);
    host.grade().has_no_alarm();
    host.fill(zone, &[("temp", "101000")]);
    host.grade().is(ID, "thermal_zone0/acpitz", Fail, "critical limit is 100 °C");
}

#[test]
fn a_spinning_disk_is_asked_again_only_after_it_has_worked() {
    let host = Host::bare();
    let disk = host.add_scsi("sda", "ata1", "ATA", "Z1");
    let chip = host.add_chip("hwmon0", &disk, &[("name", "drivetemp"), ("temp1_input", "30000")]);
    host.write("sys/block/sda/stat", "1 0 0\n");
    let mut watch = host.watch();
    watch.sample().is(ID, "sda/temp1", Pass, "30 °C");
    host.fill(&chip, &[("temp1_input", "35000")]);
    watch.sample().is(ID, "sda/temp1", Pass, "30 °C");
    host.write("sys/block/sda/stat", "2 0 0\n");
    watch.sample().is(ID, "sda/temp1", Pass, "35 °C");
}

#[test]
fn throttling_warns_only_while_it_goes_on() {
    let host = Host::bare();
    let throttled = |events: &str, milliseconds: &str| {
        let files =
            [("package_throttle_count", events), ("package_throttle_total_time_ms", milliseconds)];
        host.fill("sys/devices/system/cpu/cpu0/thermal_throttle", &files);
    };
    throttled("5000", "400000");
    let mut watch = host.watch();
    watch.sample().is("thermal.throttle", "", Pass, "5000 times since boot");
    throttled("5100", "520000");
    watch.after(300.0).is("thermal.throttle", "", Warn, "20% of 10 minutes");
    watch.after(601.0).is("thermal.throttle", "", Pass, "");
    throttled("9100", "520000");
    watch.after(300.0).is("thermal.throttle", "", Warn, "4000 times in 10 minutes");
}

#[test]
fn a_mainboards_thermistor_that_boils_is_not_wired() {
    for label in ["SYSTIN", "CPUTIN"] {
        let (host, chip) =
            host_with(&[("name", "nct6776"), ("temp1_label", label), ("temp1_max", "80000")]);
        let subject = format!("nct6776/{label}");
        host.fill(&chip, &[("temp1_input", "96000")]);
        host.grade().is(ID, &subject, Warn, "96 °C");
        host.fill(&chip, &[("temp1_input", "109000")]);
        host.grade().is(ID, &subject, Skip, "wired");
    }
}

#[test]
fn the_policy_sets_the_limits_of_one_sensor_over_its_own() {
    let sensor = |number| {
        [("input", "75000"), ("max", "70000"), ("crit", "90000")]
            .map(|(file, value)| (format!("temp{number}_{file}"), value))
    };
    let files = [1, 2, 3].map(sensor);
    let files = files.as_flattened().iter().map(|(file, value)| (file.as_str(), *value));
    let (host, _) = host_with(&files.chain([("name", "nvme")]).collect::<Vec<_>>());
    let policy = "sensor = [{subject = 'nvme/temp1', warn = 80}, {subject = 'nvme/temp2', fail = 72}, {subject = 'nmve/*', warn = 50}]";
    let graded = host.watch_with(policy).settled();
    let gauge = &graded.is(ID, "nvme/temp1", Pass, "the policy's limit is 80 °C").gauges[0];
    assert_eq!((gauge.warn, gauge.fail), (Some(80.0), Some(90.0)));
    graded.is(ID, "nvme/temp2", Fail, "the policy's limit is 72 °C");
    graded.is(ID, "nvme/temp3", Warn, "its maximum is 70 °C");
    graded.is("policy.ignore", "sensor nmve/*", Skip, "matches nothing; this host has nvme/temp1");
}
