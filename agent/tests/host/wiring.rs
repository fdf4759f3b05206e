//! Network links and the clock.

use nodewell_assess::Assessor;
use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};
use nodewell_proto::{Clock, Cpu, Facts};

use crate::host::{Graded, Host};

const ADDRESS: &str = "0000:03:00.0";

#[test]
fn a_link_warns_when_it_flaps_errs_slows_or_drops() {
    let host = Host::bare();
    let sound = [
        ("flags", "0x1003"),
        ("carrier", "1"),
        ("speed", "10000"),
        ("duplex", "full"),
        ("carrier_down_count", "9"),
        ("statistics/rx_errors", "700"),
    ];
    for (name, address) in [("eno1", "0000:03:00.0"), ("eno2", "0000:03:00.1")] {
        host.link(
            format!("sys/class/net/{name}/device"),
            format!("/{}", host.add_pci(address, "0x020000", "8086:1593", "ice")),
        );
        host.fill(&format!("sys/class/net/{name}"), &sound);
    }
    host.fill("sys/class/net/eno2", &[("carrier", "0"), ("speed", "-1")]);
    host.fill("sys/class/net/docker0", &sound);
    let graded = host.grade();
    assert_eq!(graded.subjects("net.link"), ["eno1", "eno2"]);
    graded.is("net.link", "eno1", Pass, "ice, up at 10 Gb/s");
    graded.is("net.link", "eno2", Skip, "no cable");

    let faults = [
        ("carrier_down_count", "12", "3 flaps in 1 hour"),
        ("statistics/rx_errors", "900", "200 bad frames"),
        ("speed", "1000", "1 Gb/s, where it has run at 10 Gb/s"),
        ("duplex", "half", "half duplex"),
        ("carrier", "0", "no carrier"),
    ];
    for (file, value, words) in faults {
        host.fill("sys/class/net/eno1", &sound);
        let mut watch = host.watch();
        watch.sample().has_no_alarm();
        host.fill("sys/class/net/eno1", &[(file, value)]);
        watch.settled().is("net.link", "eno1", Warn, words);
    }
}

#[test]
fn a_usb_link_that_knows_no_duplex_is_not_half_duplex() {
    let host = Host::bare();
    host.link("sys/class/net/usb0/device/driver", "/sys/bus/usb/drivers/cdc_ncm");
    host.fill("sys/class/net/usb0", &[("carrier", "1"), ("speed", "1000"), ("duplex", "half")]);
    host.grade().is("net.link", "usb0", Pass, "cdc_ncm, up at 1 Gb/s");
}

#[test]
fn a_clock_that_nothing_keeps_warns_on_metal_and_in_a_guest_that_had_a_keeper() {
    let grade = |assessor: &mut Assessor, hypervisor, uptime, synchronized| {
        let facts = Facts {
            cpu: Some(Cpu { hypervisor, ..Cpu::default() }),
            clock: Some(Clock { synchronized: Some(synchronized), ..Clock::default() }),
            uptime_seconds: Some(uptime),
            ..Facts::default()
        };
        Graded { checks: assessor.assess(&facts, 0.0), facts }
    };
    let (metal, guest) = (&mut Assessor::default(), &mut Assessor::default());
    grade(metal, false, 30, false).is("clock.sync", "", Unknown, "not yet");
    grade(metal, false, 3000, false).is("clock.sync", "", Warn, "not synchronized");
    grade(guest, true, 3000, false).is("clock.sync", "", Unknown, "hypervisor");
    grade(guest, true, 3000, true).is("clock.sync", "", Pass, "");
    grade(guest, true, 3000, false).is("clock.sync", "", Warn, "");
}

#[test]
fn crc_errors_count_once_whether_or_not_the_driver_adds_them_in() {
    let host = Host::bare();
    let statistics = host.add_nic("eno1", ADDRESS, "bnxt_en") + "/statistics";
    for in_total in ["0", "150"] {
        host.fill(&statistics, &[("rx_errors", "0"), ("rx_crc_errors", "0")]);
        let mut watch = host.watch();
        watch.sample();
        host.fill(&statistics, &[("rx_errors", in_total), ("rx_crc_errors", "150")]);
        watch.sample().is("net.link", "eno1", Warn, "150 bad frames");
    }
}

#[test]
fn a_bond_member_must_be_up_and_have_a_partner_while_its_bond_is_in_use() {
    let host = Host::bare();
    let member = host.add_nic("eno1", ADDRESS, "ice");
    host.link(format!("{member}/master"), "/sys/class/net/bond0");
    let graded = |bond_flags, carrier, status, partner| {
        host.fill("sys/class/net/bond0", &[("flags", bond_flags)]);
        host.fill(
            &member,
            &[
                ("carrier", carrier),
                ("bonding_slave/mii_status", status),
                ("bonding_slave/ad_partner_oper_port_state", partner),
            ],
        );
        host.grade()
    };
    graded("0x1403", "1", "up", "61").is("net.link", "eno1", Pass, "");
    graded("0x1403", "1", "up", "N/A").is("net.link", "eno1", Pass, "");
    graded("0x1403", "1", "up", "0").is("net.link", "eno1", Warn, "LACP");
    graded("0x1403", "0", "down", "0").is("net.link", "eno1", Warn, "bond0 lacks a member");
    graded("0x1403", "1", "down", "N/A").is("net.link", "eno1", Warn, "bond0 lacks a member");
    graded("0x1402", "0", "down", "0").is("net.link", "eno1", Skip, "no cable");
}

#[test]
fn a_reboot_does_not_mend_a_link_that_went_down() {
    let host = Host::bare();
    let interface = host.add_nic("eno1", ADDRESS, "ice");
    let mut watch = host.watch();
    watch.sample();
    host.fill(&interface, &[("carrier", "0")]);
    watch.settled();
    watch = host.reboot(&watch);
    watch.settled().is("net.link", "eno1", Warn, "no carrier");
    host.fill(&interface, &[("flags", "0x1002")]);
    watch.sample().is("net.link", "eno1", Skip, "not in use");
}

#[test]
fn interfaces_that_are_meant_to_come_and_go_are_not_missed() {
    let host = Host::bare();
    host.add_nic("eno1", ADDRESS, "mlx5_core");
    let stand_in = host.add_nic("eth7", ADDRESS, "mlx5_core");
    host.fill(&stand_in, &[("phys_port_name", "pf0vf1")]);
    let function = host.add_nic("eno1v1", "0000:03:00.2", "mlx5_core") + "/../..";
    host.link(format!("{function}/physfn"), format!("../{ADDRESS}"));
    let mut watch = host.watch();
    assert_eq!(watch.sample().subjects("net.link"), ["eno1", "eno1v1"]);
    host.remove("sys/class/net/eth7");
    host.remove("sys/class/net/eno1v1");
    watch.sample().has_no_alarm();
}

#[test]
fn an_interface_whose_card_is_there_gets_time_to_appear_after_a_boot() {
    let host = Host::bare();
    host.add_nic("eno1", ADDRESS, "mlx5_core");
    let mut watch = host.watch();
    watch.sample();
    host.remove("sys/class/net/eno1");
    watch = host.reboot(&watch);
    watch.settled().has_no_alarm();
    host.write("proc/uptime", "700.00 1.00\n");
    watch.sample().is("net.link", "eno1", Fail, "gone");
}
