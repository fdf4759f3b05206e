//! What `guest/faults.sh` finds.

use std::sync::LazyLock;

use crate::vm::{self, Findings};

static GUEST: LazyLock<Findings> =
    LazyLock::new(|| vm::run("faults", &["sbin/mdadm", "mke2fs", "nice"], &[], &["raid1"]));

/// The aim is 2 s. The rest is for an emulated CPU on a busy machine; the next poll is an hour away.
const MAX_SECONDS: f64 = 10.0;

#[track_caller]
fn assert_shown_promptly(event: &str) {
    let [known, shown] = GUEST.numbers(event)[..] else { panic!("{event} has no two times") };
    println!("the {event} showed after {:.2} s", shown - known);
    assert!(shown - known < MAX_SECONDS);
}

#[test]
fn a_sound_host_passes() {
    assert_eq!(GUEST.json("sound")["grade"], "pass", "{:#}", GUEST.json("sound")["checks"]);
    for (id, subject) in [("disk.raid", "md0"), ("disk.filesystem", "/mnt"), ("memory.swap", "")] {
        assert_eq!(GUEST.check("sound", id, subject)["grade"], "pass", "{id}");
    }
    let available: f64 = GUEST.numbers("free-blocks").iter().product();
    assert_eq!(
        GUEST.check("sound", "disk.space", "/mnt")["evidence"]["available_bytes"],
        available
    );
}

#[test]
fn a_kill_at_a_containers_own_limit_is_not_the_hosts_fault() {
    let check = GUEST.check("sound", "memory.oom", "");
    assert_eq!(check["grade"], "pass");
    assert!(check["evidence"]["kills"].as_u64() >= Some(1), "{check:#}");
}

#[test]
fn a_stall_wakes_the_agent() {
    assert_shown_promptly("stall");
    assert_eq!(GUEST.check("watch", "pressure.cpu", "")["grade"], "warn");
}

#[test]
fn an_unplugged_disk_wakes_the_agent_and_fails_the_node() {
    assert_shown_promptly("unplug");
    let check = GUEST.check("watch", "disk.smart", "sdb");
    assert_eq!((&check["grade"], &check["identity"]), (&"fail".into(), &"LABSCSI1".into()));
    assert_eq!(GUEST.check("watch", "disk.raid", "md0")["grade"], "fail");
    assert_eq!(GUEST.status("watch"), 2);
}

#[test]
fn a_fresh_ext4_error_fails_the_filesystem() {
    let check = GUEST.check("damaged", "disk.filesystem", "/mnt");
    assert_eq!((&check["grade"], &check["evidence"]["errors"]), (&"fail".into(), &1.into()));
}

#[test]
fn a_baseline_misses_an_unplugged_drive_whose_filesystem_is_still_mounted() {
    assert_eq!(GUEST.check("unplugged", "disk.smart", "nvme0")["grade"], "fail");
    assert_eq!(
        GUEST.check("unplugged", "disk.filesystem", "/mnt")["evidence"]["device_gone"],
        true
    );
    assert_eq!(GUEST.check("unplugged", "expect.baseline", "")["grade"], "pass");
}
