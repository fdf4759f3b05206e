//! What `guest/kernel-faults.sh` finds, with the agent under the unit that is shipped.

use std::process::Command;
use std::sync::LazyLock;

use nodewell_tests::{binary, finish};
use serde_json::Value;
use tempfile::TempDir;

use crate::nvml::STAND_IN;
use crate::vm::{self, Findings, HERE};

static GUEST: LazyLock<Findings> = LazyLock::new(|| {
    let dir = TempDir::new().unwrap();
    let stage = dir.path().join("stage");
    let install = r#"install --strip -D -t bin "$1" "$2" && DESTDIR=stage "$0" agent bin
        install --strip "$3" stage/usr/local/"#;
    let mut shell = Command::new("sh");
    shell.current_dir(dir.path()).args([
        "-ec",
        install,
        &format!("{HERE}/../../../packaging/install.sh"),
    ]);
    finish(shell.args([binary("nodewell-agent"), binary("nodewell-nvml-dump"), STAND_IN.clone()]))
        .exits(0);

    let programs = [
        "/lib/systemd/systemd",
        "systemctl",
        "systemd-sysusers",
        "systemd-tmpfiles",
        "ipmitool",
        "rdma",
    ];
    let scripts = ["systemd", "kernel-faults"].map(|name| format!("{HERE}/guest/{name}.sh"));
    let files = [stage.to_str().unwrap(), &scripts[0], &scripts[1]];
    let modules =
        ["e1000e", "ipmi_si", "ipmi_devintf", "crc32_generic", "rdma_rxe", "dummy", "scsi_debug"];
    let devices = ["e1000e,netdev=spare,romfile=", "ipmi-bmc-sim,id=bmc", "isa-ipmi-kcs,bmc=bmc"];
    vm::run_with(
        "kernel",
        &programs,
        &files,
        &modules,
        &[&["-r"], devices.map(|it| ["-d", it]).as_flattened()].concat(),
    )
});

fn faults(check: &Value) -> Vec<&str> {
    check["faults"].as_array().unwrap().iter().map(|fault| fault["key"].as_str().unwrap()).collect()
}

#[test]
fn the_unit_gives_the_agent_the_log_and_no_privilege() {
    assert_eq!(GUEST.check("outside", "kernel.log", "")["grade"], "unknown");
    let text = GUEST.text("privileges");
    let words: Vec<_> = text.split_whitespace().collect();
    let after = |key: &str| words[words.iter().position(|word| *word == key).unwrap() + 1];
    assert_ne!(after("Uid:"), "0");
    assert_eq!([after("CapEff:"), after("CapPrm:")], ["0000000000000000"; 2]);
    let access_mode = u32::from_str_radix(after("flags:"), 8).unwrap() & 3;
    assert_eq!(access_mode, 0, "it can write to the log");
}

#[test]
fn lines_that_root_has_forged_change_nothing() {
    assert_eq!(GUEST.check("forged", "kernel.log", "")["grade"], "pass");
    let events = GUEST.json("forged")["facts"]["kernel_log"]["events"].to_string();
    assert!(!events.contains("Machine Check") && !events.contains("I/O error"), "{events}");
}

#[test]
fn each_fault_counts_against_its_own_device() {
    let cases = [
        ("disk.smart", "sdc", "logged_io_errors"),
        ("disk.smart", "nvme0", "logged_resets"),
        ("net.link", "eth0", "logged_watchdog_timeouts"),
        ("kernel.log", "", "logged_corrected_errors"),
    ];
    for report in ["watch", "dumped"] {
        for (id, subject, fault) in cases {
            let check = GUEST.check(report, id, subject);
            assert!(faults(&check).contains(&fault), "{report}: {check:#}");
        }
        assert_eq!(faults(&GUEST.check(report, "disk.smart", "sda")), [""; 0]);
    }
    assert_eq!(GUEST.check("dumped", "disk.smart", "sdc")["evidence"]["logged_io_errors"], 1);
}

#[test]
fn it_reads_on_when_the_kernel_has_overwritten_records() {
    assert!(GUEST.json("watch")["facts"]["kernel_log"]["lost_records"].as_u64() > Some(0));
}

#[test]
fn a_roce_port_passes_while_it_is_up_and_is_skipped_if_it_was_never_seen_in_use() {
    assert_eq!(GUEST.check("forged", "net.rdma", "rxe0/1")["grade"], "pass");
    assert_eq!(GUEST.check("dumped", "net.rdma", "rxe0/1")["grade"], "skip");
}

#[test]
fn the_bmcs_log_is_read_as_ipmitool_reads_it() {
    let check = GUEST.check("dumped", "bmc.log", "");
    assert_eq!(check["evidence"]["entries"], GUEST.text("bmc-log").lines().count());
    assert!(GUEST.text("bmc-log").contains("Memory #0x53 | Uncorrectable ECC | Asserted"));
    let summary = "an uncorrected memory error (sensor 0x53); a failed power supply (sensor 0x31)";
    assert_eq!((&check["grade"], &check["summary"]), (&"fail".into(), &summary.into()));
}

#[test]
fn the_nvml_dump_loads_a_library_and_writes_inside_its_unit() {
    assert_eq!(GUEST.json("dumped")["facts"]["nvml"]["gpus"][2]["celsius"], 43);
}
