use nodewell_assess::Assessor;
use nodewell_proto::Grade::{self, Fail, Pass, Skip, Unknown, Warn};
use nodewell_proto::{Facts, Filesystem, Space};

use crate::host::{DAY, Graded, Host};

const MOUNTS: &str = "\
20 1 259:2 / / rw,relatime shared:1 - ext4 /dev/mapper/vg-root rw
21 20 259:2 /srv /var/lib/docker rw - ext4 /dev/mapper/vg-root rw
22 20 0:40 / /data\\040disk rw - btrfs /dev/sdb rw
23 20 0:41 / /home rw - nfs4 filer:/home rw
24 20 7:0 / /snap/core/1 ro - squashfs /dev/loop0 ro
25 20 8:32 / /var/lib/kubelet/pods/1/volumes/a rw - xfs /dev/sdc rw
26 20 8:48 / /archive ro - xfs /dev/sdd ro
";

fn mounted_host() -> Host {
    let host = Host::bare();
    host.write("proc/1/mountinfo", MOUNTS);
    host.write("proc/self/mountinfo", "1 0 0:99 / / rw - overlay overlay rw\n");
    for (number, name) in [("259:2", "dm-0"), ("8:48", "sdd")] {
        host.write(format!("sys/devices/block/{name}/size"), "1\n");
        host.link(format!("sys/dev/block/{number}"), format!("../../devices/block/{name}"));
    }
    host.write("sys/fs/ext4/dm-0/errors_count", "0\n");
    host
}

#[test]
fn the_mounts_are_the_hosts_and_no_space_is_borrowed() {
    let host = mounted_host();
    host.write("data disk/file", "");
    let graded = host.grade();
    assert_eq!(graded.subjects("disk.space"), ["/", "/archive", "/data disk"]);
    assert_eq!(
        graded.is("disk.space", "/", Unknown, "not mounted where").number("total_bytes"),
        None
    );
    graded.is("disk.space", "/data disk", Unknown, "not mounted where");
    graded.is("disk.space", "/archive", Skip, "read-only");
    assert_eq!(
        graded.is("memory.available", "", Pass, "").number("total_bytes"),
        Some((64u64 << 30) as f64)
    );
    graded.has_no_alarm();
}

#[test]
fn a_root_that_copies_our_own_mount_table_still_gets_no_space() {
    let host = Host::bare();
    host.write("proc/1/mountinfo", std::fs::read("/proc/self/mountinfo").unwrap());
    assert!(host.grade().facts.filesystems.iter().all(|filesystem| filesystem.space.is_none()));
}

#[test]
fn space_and_inodes_have_their_limits() {
    let check = |used_gib: u64, available_gib: u64, free_inodes, grade: Grade, words| {
        let (used_bytes, available_bytes) = (used_gib << 30, available_gib << 30);
        let space = Space {
            total_bytes: used_bytes + available_bytes,
            used_bytes,
            available_bytes,
            total_inodes: 1000,
            free_inodes,
        };
        let filesystem =
            Filesystem { mount_point: "/".into(), space: Some(space), ..Filesystem::default() };
        let facts = Facts { filesystems: vec![filesystem], ..Facts::default() };
        Graded { checks: Assessor::default().assess(&facts, 0.0), facts }.is(
            "disk.space",
            "/",
            grade,
            words,
        );
    };
    check(89, 11, 500, Pass, "89% full, 11 GiB free");
    check(90, 10, 500, Warn, "90% full");
    check(99, 1, 500, Fail, "99% full");
    check(19_000, 1000, 500, Pass, "95% full");
    check(10, 90, 0, Fail, "100% of its inodes");
}

#[test]
fn recorded_errors_fail_while_they_are_new() {
    let host = mounted_host();
    host.write("sys/fs/btrfs/uuid/devices/sdb/size", "1\n");
    let stats = "write_errs 0\nread_errs 2\nflush_errs 0\ncorruption_errs 1\ngeneration_errs 0\n";
    host.write("sys/fs/btrfs/uuid/devinfo/1/error_stats", stats);
    let mut watch = host.watch();
    let graded = watch.sample();
    graded.is("disk.filesystem", "/", Pass, "no recorded errors");
    graded.is("disk.filesystem", "/data disk", Warn, "3 recorded errors");
    host.write("sys/fs/ext4/dm-0/errors_count", "1\n");
    watch.sample().is("disk.filesystem", "/", Fail, "1 recorded error");
    watch.after(DAY).is("disk.filesystem", "/", Warn, "never repaired");
    host.remove("sys/fs/ext4/dm-0/errors_count");
    host.grade().is("disk.filesystem", "/", Unknown, "");
}

#[test]
fn errors_in_a_runs_own_image_are_not_the_nodes() {
    let host = mounted_host();
    host.write("sys/fs/ext4/loop7/errors_count", "4\n");
    host.grade().is("disk.filesystem", "/", Pass, "");
    let checks = host.grade().checks;
    assert!(checks.iter().all(|check| !check.subject.contains("loop7")), "{checks:#?}");
}

#[test]
fn a_filesystem_that_the_kernel_made_read_only_fails_and_a_sandboxed_one_does_not() {
    let host = mounted_host();
    for (mount, superblock, grade) in [
        ("ro", "rw", Pass),
        ("ro", "ro", Pass),
        ("rw", "ro", Fail),
        ("rw", "rw,emergency_ro", Fail),
    ] {
        host.write(
            "proc/1/mountinfo",
            format!("20 1 259:2 / / {mount} - ext4 /dev/root {superblock}\n"),
        );
        host.grade().is("disk.filesystem", "/", grade, "");
    }
}

#[test]
fn a_filesystem_whose_disk_is_gone_fails() {
    let host = Host::qemu();
    host.grade().is("disk.filesystem", "/mnt", Pass, "");
    host.remove("sys/devices/pci0000:00/0000:00:03.0/0000:01:00.0");
    host.grade().is("disk.filesystem", "/mnt", Fail, "/dev/nvme0n1 is gone");
}

#[test]
fn each_state_of_an_array_has_its_grade() {
    let host = Host::bare();
    let mdstat = "\
Personalities : [raid0] [raid1] [raid5]
md0 : active raid1 sdb1[1] sda1[0]
      1000 blocks super 1.2 [2/2] [UU]
      [==>..................]  check = 12.0% (120/1000) finish=1.0min speed=1K/sec

md1 : active raid1 sdb2[1](F) sda2[0]
      1000 blocks super 1.2 [2/1] [U_]

md2 : active raid5 sdc3[3] sdb3[1] sda3[0]
      2000 blocks super 1.2 level 5, 512k chunk, algorithm 2 [3/2] [UU_]
      [========>............]  recovery = 41.0% (410/1000) finish=1.0min speed=1K/sec

md3 : active raid0 sdb4[1] sda4[0]
      2000 blocks super 1.2 512k chunks

md4 : broken raid0 sdb5[1] sda5[0]
      2000 blocks super 1.2 512k chunks

md127 : inactive sdd[1](S) sde[0](S)
      5000 blocks super external:imsm

md5 : active raid1 sdb6[1] sda6[0]
";
    host.write("proc/mdstat", mdstat);
    let graded = host.grade();
    assert_eq!(graded.subjects("disk.raid"), ["md0", "md1", "md2", "md3", "md4", "md5"]);
    graded.is("disk.raid", "md0", Pass, "raid1, 2 members, check at 12%");
    graded.is("disk.raid", "md1", Fail, "1 of 2 members work; faulty: sdb2");
    graded.is("disk.raid", "md2", Warn, "recovery at 41%");
    graded.is("disk.raid", "md3", Pass, "raid0");
    graded.is("disk.raid", "md4", Fail, "too few members");
    graded.is("disk.raid", "md5", Unknown, "cut short");

    host.remove("proc/mdstat");
    host.fill("sys/block/md0/md", &[("degraded", "1"), ("raid_disks", "2"), ("level", "raid1")]);
    host.grade().is("disk.raid", "md0", Fail, "1 of 2 members work");
}

#[test]
fn a_rebuild_that_waits_its_turn_only_warns() {
    let host = Host::bare();
    let mdstat = "\
Personalities : [raid1]
md1 : active raid1 sdb2[2] sda2[0]
      1000 blocks super 1.2 [2/1] [U_]
      \tresync=DELAYED
";
    host.write("proc/mdstat", mdstat);
    host.fill("sys/block/md1/md", &[("sync_action", "recover")]);
    host.grade().is("disk.raid", "md1", Warn, "1 of 2 members work, recovery");
}
