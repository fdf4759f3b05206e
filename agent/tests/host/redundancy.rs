//! Arrays, pools and paths, and the disks below them.

use nodewell_collector::{DEADLINE, Entry, KernelLogReader, Root, Snapshot};
use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};

use crate::host::Host;

#[test]
fn an_array_only_warns_while_every_empty_slot_is_being_filled() {
    let host = Host::bare();
    let cases = [
        ("raid5 sdd[3] sdc[2] sdb[1] sda[0]", "[4/4] [UUUU]", "reshape", Pass),
        ("raid5 sdd[3] sdc[2](F) sdb[1] sda[0]", "[4/3] [UU_U]", "reshape", Fail),
        ("raid5 sde[4](S) sdd[3] sdb[1] sda[0]", "[4/3] [UU_U]", "reshape", Fail),
        ("raid6 sdd[3] sdc[2] sdb[1] sda[0]", "[4/3] [UUU_]", "reshape", Warn),
        ("raid5 sde[4] sdc[2](F) sdb[1] sda[0]", "[3/2] [UU_]", "recovery", Warn),
        ("raid6 sde[4] sdb[1] sda[0]", "[4/2] [UU__]", "recovery", Fail),
    ];
    for (members, slots, action, grade) in cases {
        let array = format!(
            "md0 : active {members}\n  9 blocks {slots}\n  [>...]  {action} =  1.0% (1/9)\n"
        );
        host.write("proc/mdstat", format!("Personalities :\n{array}"));
        host.grade().is("disk.raid", "md0", grade, "");
    }
}

#[test]
fn a_mirror_may_have_spare_slots_but_may_not_lose_a_member() {
    let host = Host::bare();
    host.set_mirror("sda[0] sdb[1]", "UU__");
    let mut watch = host.watch();
    watch.sample().is("disk.raid", "md0", Pass, "2 members, 2 spare slots");
    host.set_mirror("sda[0] sdb[1] sdc[2]", "UUU_");
    watch.sample().is("disk.raid", "md0", Pass, "");
    host.set_mirror("sda[0] sdb[1]", "UU__");
    watch.sample().is("disk.raid", "md0", Fail, "degraded");
    host.set_mirror("sda[0] sdb[1] sdc[2](F)", "UU_");
    host.grade().is("disk.raid", "md0", Fail, "faulty: sdc");
}

#[test]
fn an_inactive_vroc_volume_warns_until_it_runs_or_is_stopped() {
    let host = Host::bare();
    let container =
        "Personalities :\nmd127 : inactive sda[1](S) sdb[0](S)\n  9 blocks super external:imsm\n\n";
    host.write(
        "proc/mdstat",
        format!("{container}md126 : inactive sda[1] sdb[0]\n  9 blocks super external:/md127/0\n"),
    );
    let mut watch = host.watch();
    let graded = watch.sample();
    assert_eq!(graded.subjects("disk.raid"), ["md126"]);
    graded.is("disk.raid", "md126", Warn, "inactive");
    host.write("proc/mdstat", container);
    watch.sample().has_no_alarm();
}

#[test]
fn a_zfs_pool_is_graded_by_its_state_although_nothing_of_it_is_mounted() {
    let host = Host::bare();
    host.write("proc/spl/kstat/zfs/arcstats", "");
    let states = [
        ("ONLINE", Pass),
        ("DEGRADED", Fail),
        ("SUSPENDED", Fail),
        ("UNAVAIL", Fail),
        ("TRANSITIONING", Unknown),
        ("", Unknown),
    ];
    for (state, grade) in states {
        host.fill("proc/spl/kstat/zfs/tank", &[("state", state)]);
        let graded = host.grade();
        assert_eq!(graded.subjects("disk.zfs"), ["tank"]);
        graded.is("disk.zfs", "tank", grade, "");
    }
}

#[test]
fn three_thousand_datasets_are_one_pool() {
    let host = Host::bare();
    let line = |number, path: &str, dataset: &str, options| {
        format!("{number} 1 0:{number} / {path} rw - zfs {dataset} {options}\n")
    };
    let mut table = line(1, "/", "rpool/ROOT", "rw") + &line(2, "/var", "rpool/var", "rw");
    table += &line(3, "/.zfs/snapshot/daily", "rpool/ROOT@daily", "ro");
    table += &(line(4, "/tank", "tank", "rw") + &line(5, "/t", "tank/frozen", "ro"));
    table
        .extend((10..3010).map(|it| line(it, &format!("/tank/{it}"), &format!("tank/{it}"), "rw")));
    host.write("proc/1/mountinfo", table);
    let graded = host.grade();
    assert_eq!(graded.subjects("disk.space"), ["/", "/tank", "/var"]);
    graded.has_no_alarm();
}

#[test]
fn a_btrfs_that_lacks_a_member_fails_on_a_kernel_that_counts_no_errors_too() {
    let host = Host::bare();
    host.write("proc/1/mountinfo", "40 1 0:50 / /data rw - btrfs /dev/sda rw,degraded\n");
    host.fill(
        "sys/fs/btrfs/uuid",
        &[("devices/sda/size", "1"), ("devinfo/1/missing", "0"), ("devinfo/2/missing", "0")],
    );
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.fill("sys/fs/btrfs/uuid", &[("devinfo/2/missing", "1")]);
    watch.sample().is("disk.filesystem", "/data", Fail, "it lacks device 2");
    host.fill("sys/fs/btrfs/uuid", &[("devinfo/2/missing", "0")]);
    watch.sample().has_no_alarm();
}

fn with_multipath() -> Host {
    let host = Host::bare();
    host.fill("sys/block/dm-0/dm", &[("uuid", "mpath-3600a098038"), ("name", "3600a098038")]);
    host.fill("sys/block/dm-1/dm", &[("uuid", "LVM-abc"), ("name", "vg-root")]);
    host.fill(
        "sys/block/dm-0/slaves",
        &[("sdb/device/state", "running"), ("sdc/device/state", "running")],
    );
    host
}

#[test]
fn a_volume_warns_when_a_path_is_down_or_gone_and_fails_with_none() {
    let (host, name) = (with_multipath(), "3600a098038");
    let mut watch = host.watch();
    assert_eq!(watch.sample().subjects("disk.multipath"), [name]);
    host.fill("sys/block/dm-0/slaves", &[("sdc/device/state", "transport-offline")]);
    watch.settled().is("disk.multipath", name, Warn, "1 of 2 paths up, sdc is transport-offline");
    host.remove("sys/block/dm-0/slaves/sdc");
    watch.settled().is("disk.multipath", name, Warn, "1 of 2 paths up");
    host.fill("sys/block/dm-0/slaves", &[("sdb/device/state", "offline")]);
    watch.settled().is("disk.multipath", name, Fail, "0 of 2");

    host.write(
        "proc/1/mountinfo",
        "9 1 253:0 / /var/lib/kubelet/pods/1/volumes/a rw - xfs /dev/dm-0 rw\n",
    );
    host.grade().is("disk.multipath", name, Skip, "a pod's volume");
}

#[test]
fn an_nvme_subsystem_has_paths_only_with_several_controllers() {
    let host = Host::bare();
    host.fill("sys/class/nvme-subsystem/nvme-subsys0", &[("nvme0/state", "live")]);
    host.fill(
        "sys/class/nvme-subsystem/nvme-subsys1",
        &[("nvme1/state", "live"), ("nvme2/state", "connecting")],
    );
    let graded = host.grade();
    assert_eq!(graded.subjects("disk.multipath"), ["nvme-subsys1"]);
    graded.is("disk.multipath", "nvme-subsys1", Warn, "nvme2 is connecting");
}

#[test]
fn an_anonymized_snapshot_has_a_volumes_paths_and_not_its_id() {
    let host = with_multipath();
    let root = Root::open(Some(host.root())).unwrap();
    let log = KernelLogReader::open(&root, None, DEADLINE).unwrap();
    let mut snapshot = Snapshot::take(root, log);
    snapshot.anonymize();
    let text = |file: &str| match &snapshot.entries[&format!("/sys/block/dm-0/{file}")] {
        Entry::File { bytes, .. } => String::from_utf8(bytes.clone()).unwrap(),
        other => panic!("{other:?}"),
    };
    assert!(text("dm/uuid").starts_with("mpath-ANON") && text("dm/name").starts_with("ANON"));
    assert_eq!(text("slaves/sdb/device/state"), "running\n");
}

#[test]
fn a_disk_that_the_kernel_disabled_or_never_bound_alarms() {
    let host = Host::bare();
    host.add_scsi("sda", "ata1", "ATA", "Z1");
    let mut watch = host.watch();
    watch.sample().has_no_alarm();
    host.write("sys/block/sda/size", "0\n");
    watch.sample().is("disk.smart", "sda", Fail, "disabled");
    host.write("sys/block/sda/size", "100\n");
    watch.sample().has_no_alarm();

    host.add_pci("0000:07:00.0", "0x010802", "144d:a80a", "");
    watch.settled().is("pci.device", "0000:07:00.0", Warn, "no driver holds it");
    host.add_pci("0000:07:00.0", "0x010802", "144d:a80a", "vfio-pci");
    watch.settled().has_no_alarm();
}

#[test]
fn only_a_disk_in_the_same_sas_bay_replaces_one_that_is_gone() {
    let host = Host::bare();
    let fit = |name: &str, number: u32, bay: &str| {
        let end = format!("end_device-0:{number}");
        let device = format!(
            "sys/devices/pci0000:00/0000:02:00.0/host0/port-0:{number}/{end}/0:0:{number}:0"
        );
        host.fill(
            &device,
            &[("vendor", "SEAGATE"), ("state", "running"), ("vpd_pg80", &format!("....S{number}"))],
        );
        host.fill(&format!("sys/class/sas_device/{end}"), &[("bay_identifier", bay)]);
        host.link(format!("sys/block/{name}/device"), format!("/{device}"));
    };
    fit("sdd", 3, "3");
    let mut watch = host.watch();
    watch.sample();
    host.remove("sys/block/sdd");
    fit("sdi", 8, "5");
    watch.sample().is("disk.smart", "sdd", Fail, "gone");
    fit("sdj", 9, "3");
    watch.sample().has_no_alarm();
}

#[test]
fn advice_to_replace_a_drive_gives_its_serial_and_the_bay_that_the_kernel_knows() {
    let host = Host::bare();
    let fit = |name: &str, number: u32, file: &str| {
        let end = format!("end_device-0:{number}");
        let device = format!(
            "sys/devices/pci0000:00/0000:02:00.0/host0/port-0:{number}/{end}/0:0:{number}:0"
        );
        host.fill(
            &device,
            &[("vendor", "SEAGATE"), ("state", "offline"), ("vpd_pg80", &format!("....S{number}"))],
        );
        host.fill(&format!("sys/class/sas_device/{end}"), &[(file, "7")]);
        host.link(format!("sys/block/{name}/device"), format!("/{device}"));
        device
    };
    fit("sda", 1, "bay_identifier");
    fit("sdb", 2, "phy_identifier");
    host.link(format!("{}/enclosure_device:Slot 04", fit("sdc", 3, "bay_identifier")), "..");
    let nvme =
        format!("{}/nvme/nvme0", host.add_pci("0000:5e:00.0", "0x010802", "144d:a80a", "nvme"));
    host.fill(&nvme, &[("serial", "S4"), ("state", "dead")]);
    host.link("sys/class/nvme/nvme0", format!("/{nvme}"));
    host.fill("sys/bus/pci/slots/12", &[("address", "0000:5e:00")]);

    let graded = host.grade();
    for (name, label) in [
        ("sda", "Its serial is S1, and it is in bay 7."),
        ("sdb", "Its serial is S2."),
        ("sdc", "Its serial is S3, and it is in bay \"Slot 04\"."),
        ("nvme0", "Its serial is S4, and it is in PCI slot 12."),
    ] {
        let advice = &graded.is("disk.smart", name, Fail, "given it up").advice;
        assert!(advice.ends_with(label), "{advice}");
    }
}

#[test]
fn a_port_keeps_its_makers_address_in_a_bond_and_has_none_once_that_was_changed() {
    let host = Host::bare();
    for (number, kind) in ["0", "3", "3"].into_iter().enumerate() {
        let interface =
            host.add_nic(&format!("eth{number}"), &format!("0000:0{number}:00.0"), "ice");
        host.fill(&interface, &[("address", "3c:fd:fe:00:00:00"), ("addr_assign_type", kind)]);
        if number == 1 {
            host.fill(&interface, &[("bonding_slave/perm_hwaddr", "3c:fd:fe:00:00:01")]);
        }
    }
    let report = host.run("report --format json").json();
    let addresses =
        [0, 1, 2].map(|it| report["facts"]["net_links"][it]["permanent_address"].clone());
    assert_eq!(addresses, ["3c:fd:fe:00:00:00", "3c:fd:fe:00:00:01", ""]);
    host.anonymous_copy(&["3c:fd:fe"]);
}

#[test]
fn an_anonymous_snapshot_has_no_mac_address_or_host_name_in_a_path() {
    let host = Host::bare();
    host.write("proc/sys/kernel/hostname", "alices-box\n");
    host.add_nic("enx3cfdfe00aabb", "0000:01:00.0", "r8152");
    host.write("srv/alices-box/file", "");
    host.write("proc/self/mountinfo", "30 1 8:1 / /srv/alices-box rw - ext4 /dev/sda1 rw\n");
    let count =
        |host: &Host| host.run("report --format json").json()["checks"].as_array().unwrap().len();
    assert_eq!(count(&host.anonymous_copy(&["3cfdfe00aabb", "alices"])), count(&host));
}
