//! What `guest/storage.sh` finds.

use std::sync::LazyLock;

use crate::vm::{self, Findings};

static GUEST: LazyLock<Findings> = LazyLock::new(|| {
    let programs = ["mke2fs", "mkfs.xfs", "xfs_io", "mkfs.btrfs", "btrfs", "dmsetup"];
    let modules = ["loop", "xfs", "btrfs", "dm-round-robin", "ata_piix", "bonding", "virtio_net"];
    vm::run("storage", &programs, &[], &modules)
});

#[track_caller]
fn assert_graded(report: &str, id: &str, subject: &str, grade: &str, words: &str) {
    let check = GUEST.check(report, id, subject);
    assert!(
        check["grade"] == grade && check["summary"].as_str().unwrap().contains(words),
        "{check:#}"
    );
}

#[test]
fn a_stopped_filesystem_fails_although_it_is_still_mounted_for_writing() {
    for mount_point in ["/xfs", "/ext4"] {
        assert_graded("before", "disk.filesystem", mount_point, "pass", "");
        assert_graded("after", "disk.filesystem", mount_point, "fail", "shut it down");
        assert!(GUEST.text("mounts").contains(&format!(" {mount_point} rw,")));
    }
}

#[test]
fn a_btrfs_mirror_fails_when_a_disk_is_pulled_and_when_it_is_mounted_without_it() {
    assert_graded("before", "disk.filesystem", "/btrfs", "pass", "no recorded errors");
    assert_graded("after", "disk.filesystem", "/btrfs", "fail", "degraded: it lacks sdb");
    assert_graded("degraded", "disk.filesystem", "/btrfs", "fail", "degraded: it lacks device 2");
}

#[test]
fn a_bond_member_that_was_never_up_warns_while_its_bond_is_up() {
    assert_eq!(GUEST.text("bond-state"), "up\n");
    assert_graded("before", "net.link", "eth0", "pass", "up");
    assert_graded("before", "net.link", "eth1", "warn", "bond0 lacks a member");
    assert_graded("after", "net.link", "eth1", "pass", "up");
}

#[test]
fn a_full_tmpfs_fails() {
    assert_graded("before", "disk.space", "/scratch", "pass", "0% full");
    assert_graded("after", "disk.space", "/scratch", "fail", "100% full");
}

#[test]
fn a_path_that_is_offline_warns() {
    assert_graded("two-paths", "disk.multipath", "mpatha", "pass", "2 paths up");
    assert_graded("one-path", "disk.multipath", "mpatha", "warn", "sdb is offline");
}

#[test]
fn a_kill_at_the_limit_of_all_pods_is_the_nodes() {
    assert_graded("pods-full", "memory.oom", "", "warn", "at the limit of all pods");
}

#[test]
fn each_controller_answers() {
    assert_graded("before", "pci.device", "0000:01:00.0", "pass", "nvme");
    assert_graded("before", "memory.size", "", "pass", "MiB");
}
