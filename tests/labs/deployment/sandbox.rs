//! The agent's units under systemd on a kernel of their own, with emulated disks and GPUs.

use std::process::Command;

use nodewell_tests::finish;
use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::shell;
use crate::{HERE, PACKAGING, built, lab_variable, verdicts};

#[test]
fn the_units_change_no_check_and_the_timer_brings_smart() {
    let dir = TempDir::new().unwrap();
    let (stage, out) = (dir.path().join("stage"), dir.path().join("out"));
    shell(&format!(
        "cd {}; install -D {} bin/nodewell-agent; DESTDIR=stage {PACKAGING}/install.sh agent bin",
        dir.path().display(),
        built("bin/nodewell-agent-static").display()
    ))
    .exits(0);
    let mut vm = Command::new(format!("{HERE}/../hardware/vm.sh"));
    vm.env("LAB_DIR", format!("{}/hardware", lab_variable("LAB_CACHE")));
    vm.args(["run", "-t", "600", "-o"]).arg(&out).arg("-f").arg(stage);
    let programs =
        "/lib/systemd/systemd systemctl systemd-sysusers systemd-tmpfiles setpriv mkfs.ext4";
    vm.args(programs.split(' ').flat_map(|program| ["-b", program]));
    vm.args(["-f", &format!("{HERE}/../hardware/guest/common.sh")]);
    vm.args(["-f", &format!("{HERE}/../hardware/guest/systemd.sh")]);
    vm.args(["-f", &format!("{HERE}/guest/units.sh"), &format!("{HERE}/guest/boot.sh")]);
    let booted = finish(&mut vm);
    let text = |name: &str| std::fs::read_to_string(out.join(name)).unwrap_or_default();
    assert_eq!(booted.code, Some(0), "{}{}{}", booted.stdout, text("log"), text("console.log"));
    let report = |name: &str| verdicts(&serde_json::from_str::<Value>(&text(name)).unwrap());
    let has = |name: &str, start: &str| report(name).iter().any(|line| line.starts_with(start));

    // The unit gives the agent the kernel's log, and changes nothing else.
    let differences = |one: &str, other: &str| Vec::from_iter(&report(one) ^ &report(other));
    let of_the_log = [
        "kernel.log  pass [\"lost_records\"]",
        "kernel.log  unknown [\"hung_tasks\", \"tainted\"]",
    ];
    assert_eq!(differences("inside", "outside"), of_the_log);
    for start in ["gpu.render card1 pass", "disk.space /home pass", "disk.filesystem / pass"] {
        assert!(has("inside", start), "no {start} in {:#?}", report("inside"));
    }
    // The comparison can fail.
    let changed = &report("with-protect-clock") - &report("inside");
    assert_eq!(Vec::from_iter(changed), ["clock.sync  unknown []"]);

    assert_eq!(text("timer-at-first-boot"), "disabled\n");
    assert!(has("inside", "disk.smart nvme0 unknown"));
    assert!(text("inside").contains("systemctl enable --now nodewell-smart-dump.timer"));
    assert_eq!(differences("inside-dumped", "outside-dumped"), of_the_log);
    for dumped in ["inside-dumped", "dumped-as-in-a-pod"] {
        assert!(
            has(dumped, "disk.smart nvme0 pass") && has(dumped, "disk.smart sda pass"),
            "{dumped}"
        );
    }
    assert_eq!(text("writable"), "/run/nodewell/smart\n");
    assert!(text("its-network").starts_with("net:") && text("its-network") != text("our-network"));
}
