//! PCI Express: links, errors and cards.

use nodewell_proto::DeviceClass;
use nodewell_proto::Grade::{Fail, Pass, Skip, Warn};

use crate::host::{HOUR, Host};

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
fn a_drive_or_a_network_card_that_is_stuck_at_a_low_speed_warns() {
    let host = Host::bare();
    let graded = |class, driver, port_speed: &str| {
        let device = host.add_pci(ADDRESS, class, "1:1", driver);
        host.fill(
            &device,
            &[
                ("current_link_width", "4"),
                ("max_link_width", "4"),
                ("../max_link_speed", port_speed),
            ],
        );
        host.fill(
            &device,
            &[("current_link_speed", "2.5 GT/s PCIe"), ("max_link_speed", "16.0 GT/s PCIe")],
        );
        host.grade()
    };
    graded("0x010802", "nvme", "8.0 GT/s PCIe").is(
        "pci.link",
        ADDRESS,
        Warn,
        "2.5 GT/s where 8 GT/s",
    );
    graded("0x020700", "mlx5_core", "32.0 GT/s PCIe").is(
        "pci.link",
        ADDRESS,
        Warn,
        "where 16 GT/s",
    );
    graded("0x010802", "nvme", "2.5 GT/s PCIe").is("pci.link", ADDRESS, Pass, "");
    graded("0x028000", "iwlwifi", "8.0 GT/s PCIe").is("pci.link", ADDRESS, Pass, "");
    graded("0x030200", "nvidia", "8.0 GT/s PCIe").is("pci.link", ADDRESS, Pass, "");
}

#[test]
fn no_link_is_judged_in_an_arm64_guest() {
    let host = Host::bare();
    host.write("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\n");
    let device = host.add_pci(ADDRESS, "0x030200", "10de:27b8", "nvidia");
    host.fill(&device, &[("current_link_width", "8"), ("max_link_width", "16")]);
    for (vendor, product, grade) in [
        ("Amazon EC2", "g5g.xlarge", Skip),
        ("Microsoft Corporation", "Virtual Machine", Skip),
        ("Amazon EC2", "g5g.metal", Warn),
        ("Supermicro", "ARS-210M", Warn),
    ] {
        host.fill("sys/class/dmi/id", &[("sys_vendor", vendor), ("product_name", product)]);
        host.grade().is("pci.link", ADDRESS, grade, "");
    }
}

#[test]
fn a_cards_fatal_error_is_found_at_its_port_and_counted_once() {
    const PORT: &str = "0000:00:01.0";
    let host = Host::bare();
    let device = host.add_amd_gpu(ADDRESS, &["card0", "renderD128"]);
    let port = format!("sys/devices/pci0000:00/{PORT}");
    host.link(format!("sys/bus/pci/devices/{PORT}"), format!("/{port}"));
    for path in [&device, &port] {
        host.fill(
            path,
            &[
                ("aer_dev_correctable", "TOTAL_ERR_COR 0"),
                ("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 0"),
                ("aer_dev_fatal", "TOTAL_ERR_FATAL 0"),
            ],
        );
    }
    host.fill(&port, &[("class", "0x060400"), ("aer_rootport_total_err_fatal", "1")]);
    assert!(
        host.grade()
            .is("pci.aer", PORT, Fail, "1 fatal error of 0000:03:00.0")
            .is_of(DeviceClass::Gpu)
    );
    host.fill(&device, &[("aer_dev_fatal", "TOTAL_ERR_FATAL 1")]);
    let graded = host.grade();
    graded.is("pci.aer", PORT, Pass, "");
    graded.is("pci.aer", ADDRESS, Fail, "1 fatal error");
}

#[test]
fn a_card_that_has_fallen_off_the_bus_fails() {
    let host = Host::bare();
    let device = host.add_pci(ADDRESS, "0x020000", "8086:1593", "ice");
    host.write(format!("{device}/config"), [0x86, 0x80, 0x93, 0x15, 0, 0, 0, 0]);
    host.grade().is("pci.device", ADDRESS, Pass, "answers");
    host.write(format!("{device}/config"), [0xff; 64]);
    host.grade().is("pci.device", ADDRESS, Fail, "fallen off");
}

#[test]
fn amdgpus_newer_counters_and_a_failed_resume_are_seen() {
    let host = Host::bare();
    let device = host.add_amd_gpu(ADDRESS, &["card0", "renderD128"]);
    host.fill(
        &device,
        &[("ras/aca_umc", "ue: 2\nce: 0\nde: 0"), ("ras/umc_err_count", "ue: 2\nce: 0")],
    );
    host.grade().is("gpu.errors", "card0", Fail, "2 uncorrected errors");
    host.fill(
        &device,
        &[("ras/aca_umc", "ue: 0\nce: 0\nde: 1"), ("power/runtime_status", "error")],
    );
    let graded = host.grade();
    graded.is("gpu.errors", "card0", Warn, "1 deferred error");
    graded.is("gpu.driver", "card0", Fail, "could not wake");
}

#[test]
fn a_narrow_link_does_not_heal_while_its_gpu_rests() {
    let host = Host::bare();
    let device = host.add_amd_gpu(ADDRESS, &["card0", "renderD128"]);
    host.fill(
        &device,
        &[
            ("max_link_width", "16"),
            ("max_link_speed", "16.0 GT/s"),
            ("pp_dpm_pcie", "0: 2.5GT/s, x1\n1: 16.0GT/s, x16"),
        ],
    );
    let mut watch = host.watch();
    for (width, speed, grade) in
        [("8", "16.0", Warn), ("1", "2.5", Warn), ("16", "16.0", Pass), ("1", "2.5", Pass)]
    {
        host.fill(&device, &[("current_link_width", width), ("current_link_speed", speed)]);
        watch.settled().is("pci.link", ADDRESS, grade, "");
    }
}
