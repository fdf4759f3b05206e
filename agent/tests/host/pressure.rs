//! Waiting for a CPU, for memory and for I/O, and whose doing that is.

use nodewell_proto::Grade::{Pass, Skip, Warn};

use crate::host::{HOUR, Host};
use crate::memory::stall;

#[test]
fn pressure_is_graded_by_the_last_minute() {
    let cases = [
        ("cpu", 79.0, 0.0, Pass),
        ("cpu", 100.0, 100.0, Warn),
        ("memory", 50.0, 9.9, Pass),
        ("memory", 50.0, 10.0, Warn),
        ("memory", 50.0, 40.0, Warn),
        ("io", 90.0, 29.0, Pass),
        ("io", 99.0, 99.0, Warn),
    ];
    for (resource, some, full, grade) in cases {
        let host = Host::bare();
        stall(&host, resource, some, full);
        let graded = host.grade();
        assert_eq!(
            graded.is(&format!("pressure.{resource}"), "", grade, "").number("full_avg300"),
            Some(0.1)
        );
    }
}

#[test]
fn what_a_kernel_lacks_of_psi_is_skipped_and_the_rest_is_given() {
    let host = Host::bare();
    for resource in ["cpu", "memory"] {
        host.write(
            format!("proc/pressure/{resource}"),
            "some avg10=0.10 avg60=2.00 avg300=3.85 total=15\n",
        );
    }
    let graded = host.grade();
    let cpu = graded.is("pressure.cpu", "", Pass, "");
    assert_eq!((cpu.number("some_avg300"), cpu.number("full_avg10")), (Some(3.85), None));
    assert_eq!(graded.is("pressure.memory", "", Skip, "").number("some_avg60"), Some(2.0));
    graded.is("pressure.io", "", Skip, "PSI off");
}

#[test]
fn io_pressure_needs_a_busy_disk_or_a_network_filesystem() {
    let host = Host::bare();
    stall(&host, "io", 90.0, 80.0);
    let disk = |in_flight: u32| {
        host.write("proc/diskstats", format!("8 0 sda 1 0 1 1 1 0 1 1 {in_flight} 500 9\n"))
    };
    disk(0);
    let mut watch = host.watch();
    watch.sample().is("pressure.io", "", Pass, "the disks were idle");
    disk(7);
    watch.sample().is("pressure.io", "", Warn, "sda the busiest disk");
    disk(0);
    watch.sample().is("pressure.io", "", Warn, "");
    watch.after(HOUR).is("pressure.io", "", Pass, "");
    host.write(
        "proc/1/mountinfo",
        "9 1 0:41 / /var/lib/kubelet/pods/1/volumes/a rw - nfs4 filer:/home rw\n",
    );
    assert!(watch.sample().is("pressure.io", "", Warn, "idle").advice.contains("filer:/home"));
}

#[test]
fn a_service_at_its_own_cpu_limit_is_named_and_is_no_fault_beside_idle_cpus() {
    let host = Host::bare();
    stall(&host, "cpu", 95.0, 0.0);
    host.fill(
        "sys/fs/cgroup/system.slice/indexer.service",
        &[("cpu.stat", "nr_periods 100\nnr_throttled 90")],
    );
    let mut watch = host.watch();
    for (idle_seconds, grade) in [(100, Warn), (115, Pass), (115, Warn)] {
        host.write("proc/uptime", format!("8640000.00 {idle_seconds}.00\n"));
        watch.sample().is("pressure.cpu", "", grade, "indexer.service was held at its own limit");
    }
}
