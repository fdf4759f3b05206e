//! PCI Express, network links and the clock.

use nodewell_assess::Assessor;
use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};
use nodewell_proto::{Clock, Cpu, Facts};

use crate::host::{Graded, HOUR, Host};

const ADDRESS: &str = "0000:03:00.0";

#[test]
fn a_narrow_link_warns_and_a_slow_or_resting_one_does_not() {
    let host = Host::bare();
    let device = host.add_amd_gpu(ADDRESS, &["card0", "renderD128"]);
    let link = |width, speed| {
        host.fill(&device, &[("current_link_width", width), ("max_link_width", "16")]);
        host.fill(&device, &[("current_link_speed", speed), ("max_link_speed", "16.0 GT/s PCIe")]);
        host.grade()
    };
    link("16", "2.5 GT/s PCIe").is("pci.link", ADDRESS, Pass, "x16 at 2.5 GT/s");
    link("4", "2.5 GT/s PCIe").is("pci.link", ADDRESS, Warn, "x4 where x16 is possible");
    link("63", "Unknown").is("pci.link", "", Skip, "");
    host.fill(&device, &[("pp_dpm_pcie", "0: 2.5GT/s, x1 *\n1: 16.0GT/s, x16")]);
    link("1", "2.5 GT/s PCIe").is("pci.link", ADDRESS, Pass, "");
    link("8", "16.0 GT/s PCIe").is("pci.link", ADDRESS, Warn, "");
    host.fill(&device, &[("../max_link_width", "8")]);
    link("8", "16.0 GT/s PCIe").is("pci.link", ADDRESS, Pass, "all that the slot has");
}

#[test]
fn a_guest_that_cannot_see_the_slot_does_not_miss_its_lanes() {
    let host = Host::bare();
    let device = host.add_pci(ADDRESS, "0x030200", "10de:27b8", "nvidia");
    host.fill(&device, &[("current_link_width", "8"), ("max_link_width", "16")]);
    host.remove(&format!("{device}/../max_link_width"));
    host.grade().is("pci.link", ADDRESS, Warn, "x8 where x16 is possible");
    host.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu hypervisor\n");
    host.grade().is("pci.link", ADDRESS, Pass, "x8");
}

#[test]
fn pcie_errors_alarm_by_their_growth_unless_they_are_fatal() {
    let host = Host::bare();
    let device = host.add_pci(ADDRESS, "0x020000", "8086:1593", "ice");
    let errors = |corrected: u32, nonfatal: u32, fatal: u32| {
        host.write(
            format!("{device}/aer_dev_correctable"),
            format!("RxErr 0\nTOTAL_ERR_COR {corrected}\n"),
        );
        host.write(
            format!("{device}/aer_dev_nonfatal"),
            format!("TOTAL_ERR_NONFATAL {nonfatal}\n"),
        );
        host.write(format!("{device}/aer_dev_fatal"), format!("TOTAL_ERR_FATAL {fatal}\n"));
    };
    errors(900, 2, 0);
    let mut watch = host.watch();
    watch.sample().is("pci.aer", ADDRESS, Pass, "900 corrected and 2 non-fatal");
    errors(1000, 3, 0);
    watch.sample().is(
        "pci.aer",
        ADDRESS,
        Warn,
        "1 non-fatal error in 1 hour; 100 corrected errors in 1 hour",
    );
    watch.after(HOUR).is("pci.aer", ADDRESS, Pass, "");
    errors(9_000_000, 3, 0);
    host.grade().is("pci.aer", ADDRESS, Warn, "corrected errors in 1 hour");
    host.write("proc/uptime", "900.00 1.00\n");
    host.grade().is("pci.aer", ADDRESS, Warn, "9000000 corrected errors");
    errors(300, 3, 0);
    host.grade().is("pci.aer", ADDRESS, Pass, "");
    errors(0, 0, 1);
    host.grade().is("pci.aer", ADDRESS, Fail, "1 fatal error");
}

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
