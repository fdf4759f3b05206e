//! `report`, `policy` and `explain`, as a user runs them.

use serde_json::json;

use crate::host::Host;
use crate::pages::{Nvme, SOUND};

#[test]
fn the_table_has_the_worst_first_with_advice_under_it() {
    let host = Host::with_nvme(Nvme { used: 92, ..SOUND });
    host.write("proc/1/mountinfo", "1 0 0:1 / /proc rw - proc proc rw\n");
    host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    host.fill("sys/devices/system/edac/mc/mc0", &[("ce_count", "0"), ("ue_count", "2")]);
    host.write("sys/bus/pci/devices/0000:03:00.0/product_name", "Radeon Pro\n");
    let chip = host.add_chip("hwmon0", "sys/devices/platform/coretemp.0", &[("name", "coretemp")]);
    host.log(0, "Linux version 6.12");
    for core in 1..=6 {
        host.write(format!("{chip}/temp{core}_input"), format!("4{core}000\n"));
    }
    assert_eq!(host.run("report").exits(2).stdout, include_str!("report.txt"));
}

#[test]
fn the_json_has_the_promised_shape() {
    let report =
        Host::with_nvme(Nvme { used: 92, ..SOUND }).run("report --format json").exits(1).json();
    assert_eq!(
        [&report["schema"], &report["node"], &report["grade"]],
        [&json!(2), &json!("rack3-07"), &json!("warn")]
    );
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(
        report["unknown"],
        checks.iter().filter(|check| check["grade"] == "unknown").count()
    );
    assert_eq!(
        [&checks[0]["id"], &checks[0]["subject"], &checks[0]["identity"]],
        ["disk.smart", "nvme0", "LABNVME1"]
    );
    assert_eq!(checks[0]["advice"], "Plan to replace this drive. Its serial is LABNVME1.");
    assert_eq!(checks[0]["evidence"]["percentage_used"], 92);
    assert_eq!(report["facts"]["disks"][0]["kind"], "nvme");
}

#[test]
fn the_exit_status_follows_the_grade_and_fail_on() {
    for (warning, statuses) in [(0, [1, 0, 0]), (2, [1, 1, 0]), (8, [2, 2, 2])] {
        let host = Host::with_nvme(Nvme { warning, ..SOUND });
        assert_eq!(
            ["unknown", "warn", "fail"]
                .map(|level| host.run(&format!("report --fail-on {level}")).status),
            statuses
        );
    }
    Host::bare().run("report --formt json").exits(3).says("--format");
    Host::bare().run("report --root nowhere").exits(3).says("cannot use nowhere as --root");
    Host::bare().run("report --for 4").exits(3).says("such as 90s, 10m or 2h");
    Host::empty().run("report").exits(3).says("nothing can be read");
    Host::empty().run("--version").exits(0).says(nodewell_agent::VERSION);
}

#[test]
fn a_devices_text_stays_text() {
    let host = Host::bare();
    let label = "a\"b\\c\u{1b}[31m\nd";
    host.add_chip(
        "hwmon0",
        "sys/devices/platform/chip",
        &[("name", "chip"), ("temp1_input", "40000"), ("temp1_label", label)],
    );
    host.run("report").says("chip/a\"b\\c [31m d");
    host.run("report --format prometheus --output metrics.prom").exits(0);
    let metrics = std::fs::read_to_string(host.path("metrics.prom")).unwrap();
    let series = r#"nodewell_host_check_value{check="thermal.sensor",subject="chip/a\"b\\c [31m d",identity="chip/temp1",key="temperature_celsius"} 40"#;
    assert!(metrics.lines().any(|line| line == series), "{metrics}");
    assert!(metrics.contains("\nnodewell_host_grade{grade=\"pass\"} 1\n"), "{metrics}");
}

#[test]
fn a_policy_moves_a_threshold_or_switches_a_check_off() {
    let host = Host::with_nvme(Nvme { used: 92, hours: 40_000, ..SOUND });
    let report = |policy: &str| {
        host.write("policy.toml", policy);
        host.run("report --all --policy policy.toml")
    };
    report(&host.run("policy").exits(0).stdout).exits(1);
    report("\u{feff}[disk]\r\nendurance_warn = 95\r\n").exits(0);
    host.run("explain disk.smart --policy policy.toml").exits(0).says("95%");
    report("disk.endurance_fail = 92").exits(2);
    let ignore = |subject| {
        format!("[[ignore]]\nid = 'disk.smart'\nsubject = '{subject}'\nreason = 'scratch disk'")
    };
    report(&ignore("nvme1")).exits(1);
    report(&ignore("LABNVME1")).exits(0);
    report(&ignore("nvme*")).exits(0).says("switched off: scratch disk");

    report("[disk]\n\nendurence_warn = 1")
        .exits(3)
        .says("policy.toml, line 3: unknown key `endurence_warn`; did you mean `endurance_warn`?");
    report("[[ignore]]\nid = 'disk.smrt'\nreason = 'x'")
        .exits(3)
        .says("line 2: unknown value `disk.smrt`; did you mean `disk.smart`?");
    report("[[ignore]]\nid = 'disk.smart'").exits(3).says("missing key `reason`");
    report("[pressure]\ncpu_some_warn = 800")
        .exits(3)
        .says("line 2: `800` is not a limit; write a number from 0 to 100");
    report("version = 3").exits(3).says("reads versions 1 to 2");
}

#[test]
fn explain_knows_every_check_and_the_nearest_to_a_wrong_one() {
    let host = Host::empty();
    for id in nodewell_proto::CheckId::NAMES {
        host.run(&format!("explain {id}")).exits(0).says("It reads").says("It judges");
    }
    host.run("explain pci.aer").says("corrected_warn = 100");
    host.run("explain smart").exits(3).says("did you mean `disk.smart`?");
}

#[test]
fn a_dump_writes_nothing_for_a_disk_that_it_cannot_open() {
    let host = Host::with_nvme(SOUND);
    host.write("dev/nvme0", "");
    host.run("smart-dump").exits(3).says("it needs root");
    host.run("report").exits(0).says("3% worn");
}
