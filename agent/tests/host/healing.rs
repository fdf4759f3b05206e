//! A fault ends when a measurement shows that it has, or when a person says so.

use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};
use nodewell_proto::{Acknowledgement, DeviceClass};

use crate::host::{HOUR, Host, Watch};
use crate::pages::{NVME_DUMP, Nvme, SOUND};

const CONTROLLER: &str = "sys/devices/system/edac/mc/mc0";
const CARD: &str = "0000:03:00.0";

impl Host {
    /// Gives the agent that starts in the next boot, with what `earlier` stored.
    pub fn reboot(&self, earlier: &Watch) -> Watch {
        let memory = earlier.assessor.memory();
        self.write("proc/sys/kernel/random/boot_id", format!("after-{}\n", memory.boot_id));
        self.write("proc/uptime", "50.00 1.00\n");
        let mut watch = self.watch();
        watch.assessor.restore(memory);
        watch
    }

    pub fn set_mirror(&self, members: &str, slots: &str) {
        let counts = format!("[{}/{}]", slots.len(), slots.matches('U').count());
        let array = format!("md0 : active raid1 {members}\n      1000 blocks {counts} [{slots}]\n");
        self.write("proc/mdstat", format!("Personalities : [raid1]\n{array}"));
    }
}

#[test]
fn lost_data_outlasts_reboots_until_it_is_acknowledged() {
    let host = Host::bare();
    let gpu = host.add_amd_gpu(CARD, &["card0", "renderD128"]);
    let set = |errors: u32| {
        host.fill(CONTROLLER, &[("ce_count", "0"), ("ue_count", &errors.to_string())]);
        host.write(format!("{gpu}/ras/umc_err_count"), format!("ue: {errors}\nce: 0\n"));
        for (file, total) in [
            ("correctable", "COR 0"),
            ("nonfatal", "NONFATAL 0"),
            ("fatal", &format!("FATAL {errors}")),
        ] {
            host.write(format!("{gpu}/aer_dev_{file}"), format!("TOTAL_ERR_{total}\n"));
        }
    };
    let checks = [("memory.ecc", "mc0"), ("gpu.errors", "card0"), ("pci.aer", CARD)];
    set(3);
    let mut watch = host.watch();
    watch.sample();
    set(0);
    for _ in 0..2 {
        watch = host.reboot(&watch);
        let graded = watch.settled();
        checks.iter().for_each(|(id, subject)| _ = graded.is(id, subject, Fail, "before a reboot"));
    }
    let known = watch.sample().checks.iter().map(Acknowledgement::of).collect();
    watch.assessor.set_acknowledgements(known);
    watch.sample().has_no_alarm();
    set(1);
    let graded = watch.sample();
    checks.iter().for_each(|(id, subject)| _ = graded.is(id, subject, Fail, "1 "));
}

#[test]
fn an_error_that_was_acknowledged_before_the_reboot_does_not_return() {
    let host = Host::bare();
    host.fill(CONTROLLER, &[("ce_count", "0"), ("ue_count", "1")]);
    let mut watch = host.watch();
    let known = watch.sample().is("memory.ecc", "mc0", Fail, "").clone();
    host.fill(CONTROLLER, &[("ue_count", "0")]);
    watch = host.reboot(&watch);
    watch.acknowledge(&known);
    watch.sample().is("memory.ecc", "mc0", Pass, "no memory errors");
}

#[test]
fn an_acknowledgement_covers_neither_the_other_disk_nor_the_same_slot_again() {
    let host = Host::bare();
    host.set_mirror("sda[0]", "U_");
    let mut watch = host.watch();
    let known = watch.sample().is("disk.raid", "md0", Fail, "1 of 2").clone();
    watch.acknowledge(&known);
    watch.settled().is("disk.raid", "md0", Pass, "acknowledged");

    // The agent was not running while the array was whole.
    host.set_mirror("sdb[1]", "_U");
    watch.sample().is("disk.raid", "md0", Fail, "1 of 2");

    host.set_mirror("sda[0] sdb[1]", "UU");
    watch.sample().is("disk.raid", "md0", Pass, "2 members");
    host.set_mirror("sda[0]", "U_");
    watch = host.reboot(&watch);
    watch.acknowledge(&known);
    let again = watch.sample().is("disk.raid", "md0", Fail, "1 of 2").clone();
    watch.acknowledge(&again);
    watch.sample().has_no_alarm();
}

#[test]
fn an_acknowledged_level_may_come_and_go_below_what_was_acknowledged() {
    let host = Host::bare();
    host.set_memory(2, 0, 0);
    let mut watch = host.watch();
    let known = watch.sample().is("memory.available", "", Warn, "").clone();
    watch.acknowledge(&known);
    for (gib, grade) in [(32, Pass), (3, Pass), (1, Warn)] {
        host.set_memory(gib, 0, 0);
        watch.settled().is("memory.available", "", grade, "");
    }
}

#[test]
fn a_failing_array_that_vanishes_has_not_healed_and_a_sound_one_may_be_stopped() {
    let host = Host::bare();
    for (members, slots, grade) in [("sda[0]", "U_", Fail), ("sda[0] sdb[1]", "UU", Pass)] {
        host.set_mirror(members, slots);
        let mut watch = host.watch();
        watch.sample().is("disk.raid", "md0", grade, "");
        host.write("proc/mdstat", "Personalities : [raid1]\n");
        if grade == Fail {
            let held = watch.settled().is("disk.raid", "md0", Fail, "it is not there now").clone();
            watch.acknowledge(&held);
        }
        watch.settled().is("disk.raid", "", Skip, "no md array");
    }
}

#[test]
fn an_array_that_does_not_come_back_after_a_reboot_is_missed() {
    let host = Host::bare();
    host.set_mirror("sda[0] sdb[1]", "UU");
    let mut watch = host.watch();
    watch.sample();
    host.remove("proc/mdstat");
    watch = host.reboot(&watch);
    watch.sample().has_no_alarm();
    host.write("proc/uptime", "700.00 1.00\n");
    watch.sample().is("disk.raid", "md0", Fail, "was there and is gone");
}

#[test]
fn a_worn_drive_that_can_no_longer_be_read_still_warns_until_it_is_replaced() {
    let host = Host::with_nvme(Nvme { used: 95, ..SOUND });
    let mut watch = host.watch();
    watch.sample();
    host.remove(NVME_DUMP);
    watch = host.reboot(&watch);
    let graded = watch.sample();
    let held = graded.is("disk.smart", "nvme0", Warn, "95% of rated endurance");
    assert!(held.advises_replacement() && held.gauges.is_empty());
    host.write("sys/class/nvme/nvme0/serial", "NEW\n");
    watch.sample().has_no_alarm();
}

#[test]
fn a_source_that_has_stopped_warns_and_one_that_never_worked_or_is_not_yet_due_does_not() {
    let host = Host::with_nvme(SOUND);
    host.add_scsi("sda", "ata1", "ATA", "Z1");
    let mut watch = host.watch();
    watch.sample();
    host.remove(NVME_DUMP);
    watch.sample().is("disk.smart", "nvme0", Unknown, "");
    let graded = watch.settled();
    graded.is("disk.smart", "nvme0", Warn, "no longer measured");
    graded.is("disk.smart", "sda", Unknown, "");

    watch = host.reboot(&watch);
    watch.settled().has_no_alarm();
    host.write("proc/uptime", "700.00 1.00\n");
    watch.settled().is("disk.smart", "nvme0", Warn, "no longer measured");
    host.dump_nvme(SOUND);
    watch.sample().has_no_alarm();
}

#[test]
fn a_list_that_can_no_longer_be_read_warns_until_it_can() {
    let host = Host::bare();
    host.set_mirror("sda[0] sdb[1]", "UU");
    let mut watch = host.watch();
    watch.sample();
    host.write("proc/mdstat", "");
    watch.settled().is("disk.raid", "", Warn, "no longer measured");
    host.set_mirror("sda[0] sdb[1]", "UU");
    watch.sample().has_no_alarm();
}

#[test]
fn a_device_that_falls_asleep_keeps_its_fault_and_gets_no_other() {
    let host = Host::bare();
    let gpu = host.add_amd_gpu(CARD, &["card0", "renderD128"]);
    host.fill(
        &gpu,
        &[
            ("current_link_width", "4"),
            ("max_link_width", "16"),
            ("ras/umc_err_count", "ue: 0\nce: 0"),
        ],
    );
    let mut watch = host.watch();
    assert!(watch.sample().is("pci.link", CARD, Warn, "x4").is_of(DeviceClass::Gpu));
    host.fill(&gpu, &[("power/runtime_status", "suspended")]);
    let graded = watch.settled();
    graded.is("pci.link", CARD, Warn, "it is asleep now");
    assert_eq!(graded.checks.iter().filter(|check| check.grade().is_alarm()).count(), 1);
}

#[test]
fn every_kind_of_fitted_device_is_missed_once() {
    let host = Host::bare();
    host.add_nic("eno1", CARD, "ice");
    let adapter = host.add_pci("0000:04:00.0", "0x010700", "1000:0097", "mpt3sas");
    let gpu = host.add_amd_gpu("0000:05:00.0", &["card0", "renderD128"]);
    host.fill(&gpu, &[("ras/umc_err_count", "ue: 1\nce: 0")]);
    host.fill(CONTROLLER, &[("ce_count", "0"), ("ue_count", "0")]);
    let mut watch = host.watch();
    watch.sample();
    for path in [&format!("sys/devices/pci0000:00/0000:00:01.0/{CARD}"), &adapter, &gpu, CONTROLLER]
    {
        host.remove(path);
    }
    let graded = watch.after(HOUR);
    let alarms = graded.checks.iter().filter(|check| check.grade().is_alarm());
    let mut alarms: Vec<_> = alarms.map(|check| (&*check.id, check.grade())).collect();
    alarms.sort();
    assert_eq!(
        alarms,
        [("gpu.driver", Fail), ("memory.ecc", Warn), ("net.link", Fail), ("pci.device", Fail)]
    );

    // The GPU's own fault has waited for it.
    let gpu = host.add_amd_gpu("0000:05:00.0", &["card0", "renderD128"]);
    host.fill(&gpu, &[("ras/umc_err_count", "ue: 0\nce: 0")]);
    host.reboot(&watch).sample().is("gpu.errors", "card0", Fail, "before a reboot");
}

#[test]
fn what_is_given_to_a_guest_or_a_container_is_not_gone() {
    let host = Host::with_nvme(SOUND);
    let interface = host.add_nic("eno1", CARD, "ice");
    let mut watch = host.watch();
    let address = watch.sample().facts.disks[0].pci_address.clone();
    host.remove(&interface);
    host.remove("sys/class/nvme/nvme0");
    host.add_pci(&address, "0x010802", "144d:a80a", "vfio-pci");
    watch.settled().has_no_alarm();
}

#[test]
fn the_memory_of_a_host_whose_level_alarms_does_not_change_with_that_level() {
    let host = Host::bare();
    host.set_memory(2, 0, 0);
    let mut watch = host.watch();
    watch.sample();
    let memory = watch.assessor.memory();
    host.set_memory(3, 0, 0);
    watch.sample().is("memory.available", "", Warn, "3 GiB");
    assert_eq!(watch.assessor.memory(), memory);
}

#[test]
fn an_ignore_that_matches_nothing_is_named_and_is_no_fault() {
    let host = Host::with_nvme(SOUND);
    let ignore =
        |subject| format!("[[ignore]]\nid = 'disk.smart'\nsubject = '{subject}'\nreason = 'x'\n");
    host.write("policy.toml", ignore("nvme0n1") + &ignore("nvme*"));
    let ran = host.run("report --policy policy.toml").exits(0);
    assert_eq!(ran.stdout.matches("matches nothing").count(), 1);
    ran.says("disk.smart nvme0n1").says("this host has nvme0");
}
