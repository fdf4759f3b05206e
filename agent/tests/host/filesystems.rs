//! Whose a filesystem is, and whether it has stopped.

use nodewell_assess::Assessor;
use nodewell_proto::Grade::{Fail, Pass, Unknown, Warn};
use nodewell_proto::{Facts, Filesystem, Space};

use crate::host::{DAY, Graded, Host};

/// When a `Watch` begins.
const NOW: f64 = 1.8e9;

fn mount(host: &Host, path: &str, own: &str, kind_and_superblock: &str) {
    let (kind, superblock) = kind_and_superblock.split_once(' ').unwrap();
    let root = "1 0 0:20 / / rw - overlay overlay rw\n";
    host.write(
        "proc/1/mountinfo",
        format!("{root}40 1 8:16 / {path} {own} - {kind} /dev/sdb {superblock}\n"),
    );
}

#[test]
fn a_filesystem_that_cannot_be_asked_does_not_pass() {
    let host = Host::bare();
    mount(&host, "/data", "rw", "xfs rw");
    host.grade().is("disk.filesystem", "/data", Unknown, "not mounted where");
}

#[test]
fn an_ext4_that_an_error_of_this_boot_has_stopped_fails_for_good() {
    let host = Host::bare();
    let erred = |days_ago: f64| {
        host.fill(
            "sys/fs/ext4/sdb",
            &[("errors_count", "2"), ("last_error_time", &(NOW - days_ago * DAY).to_string())],
        );
        host.grade()
    };
    mount(&host, "/data", "rw", "ext4 rw,errors=remount-ro");
    erred(2.0).is("disk.filesystem", "/data", Fail, "stopped its writes");
    erred(101.0).is("disk.filesystem", "/data", Warn, "never repaired");
    mount(&host, "/data", "rw", "ext4 rw");
    erred(2.0).is("disk.filesystem", "/data", Warn, "never repaired");
    host.write("proc/fs/ext4/sdb/options", "rw\nerrors=remount-ro\n");
    erred(2.0).is("disk.filesystem", "/data", Fail, "stopped its writes");
}

#[test]
fn a_superblock_that_goes_read_only_alarms_unless_that_is_routine() {
    let host = Host::bare();
    for (path, before, grade) in
        [("/data", "ro", Fail), ("/data", "rw", Warn), ("/boot/efi", "rw", Pass)]
    {
        mount(&host, path, before, "vfat rw");
        let mut watch = host.watch();
        watch.sample().has_no_alarm();
        mount(&host, path, "ro", "vfat ro");
        watch.sample().is("disk.filesystem", path, grade, "");
    }
}

#[test]
fn a_stopped_filesystem_does_not_heal_by_being_unmounted() {
    let host = Host::bare();
    mount(&host, "/data", "rw", "vfat ro");
    let mut watch = host.watch();
    watch.sample();
    host.write("proc/1/mountinfo", "1 0 0:20 / / rw - overlay overlay rw\n");
    watch.sample().is("disk.filesystem", "/data", Fail, "it is not there now");
    mount(&host, "/data", "rw", "vfat rw");
    watch.sample().has_no_alarm();
}

#[test]
fn a_pods_volume_is_never_the_nodes_wherever_the_kubelet_lives() {
    let host = Host::bare();
    host.fill("sys/fs/ext4/sdb", &[("errors_count", "2"), ("last_error_time", &NOW.to_string())]);
    for path in [
        "/var/lib/kubelet/plugins/kubernetes.io/csi/driver.longhorn.io/1/globalmount",
        "/data/k8s/pods/1/volumes/kubernetes.io~csi/pvc-1/mount",
        "/srv/node/plugins/kubernetes.io/iscsi/iface-default/target-lun-0",
    ] {
        mount(&host, path, "rw", "ext4 ro");
        let graded = host.grade();
        assert_eq!(graded.subjects("disk.filesystem"), ["/"]);
        graded.has_no_alarm();
    }
}

#[test]
fn a_guests_disk_that_was_a_pods_volume_may_be_detached() {
    let host = Host::bare();
    host.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: hypervisor\n");
    host.add_scsi("sda", "virtio1", "QEMU", "SYSTEM");
    let volume = host.add_scsi("sdb", "virtio2", "QEMU", "VOLUME");
    let mut watch = host.watch();
    watch.sample();
    for path in ["/var/lib/kubelet/pods/1/volumes/a", "/var/lib/docker/containers/other"] {
        mount(&host, path, "rw", "ext4 rw");
        watch.sample();
    }
    host.fill(&volume, &[("state", "offline")]);
    watch.sample().has_no_alarm();
    host.remove("sys/block/sdb");
    watch.sample().has_no_alarm();
    host.remove("sys/block/sda");
    watch.sample().is("disk.smart", "sda", Fail, "gone");
}

#[test]
fn a_tmpfs_is_the_nodes_unless_it_is_a_users_a_pods_or_the_kernels() {
    let host = Host::bare();
    let paths = [
        "/tmp",
        "/dev/shm",
        "/run",
        "/run/user/1000",
        "/dev",
        "/sys/fs/cgroup",
        "/var/lib/kubelet/pods/1/volumes/a",
    ];
    let line = |(number, path)| format!("{number} 1 0:{number} / {path} rw - tmpfs tmpfs rw\n");
    host.write("proc/1/mountinfo", (30..).zip(paths).map(line).collect::<String>());
    assert_eq!(host.grade().subjects("disk.space"), ["/dev/shm", "/run", "/tmp"]);
}

#[test]
fn the_kubelets_filesystems_are_found_by_its_mounts() {
    let host = Host::bare();
    let own = "1 0 8:1 / / rw - xfs /dev/sda1 rw\n2 1 8:2 / /pods rw - xfs /dev/sda2 rw\n3 1 8:3 / /images rw - xfs /dev/sda3 rw\n";
    let roles = || {
        let filesystems = host.grade().facts.filesystems;
        filesystems.iter().map(|it| (it.holds_pods, it.holds_images)).collect::<Vec<_>>()
    };
    host.write("proc/1/mountinfo", own);
    assert_eq!(roles(), [(false, false); 3]);
    host.write("sys/fs/cgroup/kubepods.slice/memory.max", "1\n");
    assert_eq!(roles(), [(true, true), (false, false), (false, false)]);
    let of_pod = "4 1 0:4 / /pods/k/pods/1/volumes/kubernetes.io~projected/token rw - tmpfs tmpfs rw\n\
        5 1 0:5 / /run/containerd/io.containerd.runtime.v2.task/k8s.io/1/rootfs rw - overlay overlay rw,upperdir=/images/1/fs\n";
    host.write("proc/1/mountinfo", format!("{own}{of_pod}"));
    assert_eq!(roles(), [(false, false), (false, true), (true, false)]);
}

#[test]
fn space_warns_before_the_kubelet_evicts_however_much_is_free() {
    let cases = [
        (false, false, 88, Pass),
        (true, false, 84, Pass),
        (true, false, 86, Warn),
        (true, true, 80, Pass),
        (true, true, 83, Warn),
    ];
    for (holds_pods, holds_images, used, grade) in cases {
        let [total_bytes, used_bytes, available_bytes] =
            [100, used, 100 - used].map(|it: u64| it << 36);
        let space = Some(Space { total_bytes, used_bytes, available_bytes, ..Space::default() });
        let root = Filesystem {
            mount_point: "/".into(),
            space,
            holds_pods,
            holds_images,
            ..Filesystem::default()
        };
        let facts = Facts { filesystems: vec![root], ..Facts::default() };
        Graded { checks: Assessor::default().assess(&facts, 0.0), facts }.is(
            "disk.space",
            "/",
            grade,
            "",
        );
    }
}
