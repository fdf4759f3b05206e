use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};

use crate::host::{DAY, HOUR, Host, Watch};

pub fn stall(host: &Host, resource: &str, some: f64, full: f64) {
    let line = |kind, avg60| format!("{kind} avg10=99.00 avg60={avg60:.2} avg300=0.10 total=1\n");
    host.write(format!("proc/pressure/{resource}"), line("some", some) + &line("full", full));
}

#[test]
fn full_swap_alarms_only_while_memory_is_short() {
    let host = Host::bare();
    host.grade().is("memory.swap", "", Skip, "no swap");
    host.set_memory(32, 8, 8);
    host.write(
        "proc/swaps",
        "Filename Type Size Used Priority\n/dev/zram0 partition 8388608 8388608 100\n",
    );
    host.write("sys/block/zram0/mm_stat", " 8000 2000 2100 0 0 0 0\n");
    let graded = host.grade();
    assert_eq!(
        graded
            .is("memory.swap", "", Pass, "8 GiB of 8 GiB used, with zram")
            .number("zram_resident_bytes"),
        Some(2100.0)
    );
    stall(&host, "memory", 25.0, 0.0);
    host.grade().is("memory.swap", "", Warn, "while memory is short");
    stall(&host, "memory", 0.0, 0.0);
    host.set_memory(5, 8, 8);
    host.grade().is("memory.swap", "", Warn, "while memory is short");
}

#[test]
fn swapping_in_has_a_rate_unless_the_counter_stepped_back() {
    let host = Host::bare();
    let mut watch = host.watch();
    let mut sample = |available, pages: u64| {
        host.set_memory(available, 8, 1);
        host.write("proc/vmstat", format!("pswpin {pages}\n"));
        watch.sample().checks.into_iter().find(|check| check.id == "memory.swap").unwrap()
    };
    let rate = "swap_in_bytes_per_second";
    assert_eq!(sample(32, 0).number(rate), None);
    for step in 1..=3 {
        assert_eq!(sample(32, step * 100_000).grade(), Pass);
    }
    let checks = [4, 5, 6].map(|step| sample(5, step * 100_000));
    assert_eq!(checks[2].grade(), Warn);
    assert!(checks[2].number(rate) >= Some(40e6));
    assert_eq!(sample(5, 7).number(rate), None);
}

#[test]
fn the_zfs_cache_counts_as_available() {
    let host = Host::bare();
    host.set_memory(0, 0, 0);
    host.grade().is("memory.available", "", Fail, "only 0 B of 64 GiB");
    host.set_memory(2, 0, 0);
    host.grade().is("memory.available", "", Warn, "only 2 GiB");
    host.write("proc/spl/kstat/zfs/arcstats", "c_min   4   1073741824\nsize    4   33285996544\n");
    host.grade().is("memory.available", "", Pass, "32 GiB");
}

#[test]
fn only_a_recent_oom_kill_of_the_hosts_own_warns() {
    let host = Host::bare();
    let kills = |all: u32, at_limits: u32| {
        host.write("proc/vmstat", format!("oom_kill {all}\n"));
        host.write(
            "sys/fs/cgroup/kubepods.slice/memory.events",
            format!("oom {at_limits}\noom_kill {all}\n"),
        );
    };
    kills(3, 0);
    let mut watch = host.watch();
    watch.sample().is("memory.oom", "", Pass, "3 OOM kills since boot");
    kills(8, 1);
    watch.sample().is("memory.oom", "", Pass, "");
    kills(9, 1);
    watch.after(600.0).is("memory.oom", "", Warn, "1 OOM kill in 1 hour");
    watch.after(HOUR).is("memory.oom", "", Pass, "");

    // A limit is hit a sample before the kill, and so is the first to be an hour old.
    kills(9, 2);
    watch.sample();
    kills(10, 2);
    watch.sample().is("memory.oom", "", Pass, "");
    watch.after(HOUR - 5.0).is("memory.oom", "", Pass, "");
}

#[test]
fn ecc_errors_count_by_the_day() {
    let host = Host::bare();
    let controller = "sys/devices/system/edac/mc/mc0";
    let errors = |corrected| {
        host.fill(
            controller,
            &[("ce_count", corrected), ("ue_count", "0"), ("dimm3/dimm_ce_count", corrected)],
        )
    };
    host.fill(controller, &[("dimm3/dimm_label", "DIMM_B2")]);
    errors("50");
    let mut watch = host.watch();
    watch.sample().is("memory.ecc", "mc0", Pass, "50 corrected errors since boot");
    errors("60");
    assert!(
        watch
            .sample()
            .is("memory.ecc", "mc0", Warn, "10 corrected errors in 24 hours")
            .advice
            .contains("DIMM_B2")
    );
    watch.after(DAY).is("memory.ecc", "mc0", Pass, "");

    host.write("proc/uptime", "600.00 1.00\n");
    host.grade().is("memory.ecc", "mc0", Warn, "60 corrected errors");
    host.fill(controller, &[("ue_count", "1")]);
    host.grade().is("memory.ecc", "mc0", Fail, "1 uncorrected error");
    errors("0");
    host.break_reads(&format!("{controller}/ue_count"));
    host.grade().is("memory.ecc", "mc0", Unknown, "ue_count");
}

#[test]
fn huge_pages_are_no_shortage_and_hide_none() {
    let host = Host::bare();
    let huge = format!("HugePages_Total: 240\nHugepagesize: {} kB\n", 1 << 20);
    for (available_mib, grade) in [(8192, Pass), (100, Fail)] {
        host.write(
            "proc/meminfo",
            format!("MemTotal: {} kB\nMemAvailable: {} kB\n{huge}", 251 << 20, available_mib << 10),
        );
        host.grade().is(
            "memory.available",
            "",
            grade,
            "of 11 GiB available, beside 240 GiB of huge pages",
        );
    }
}

#[test]
fn memory_that_is_less_after_a_reboot_warns_until_it_is_back_or_acknowledged() {
    let host = Host::bare();
    let mut watch = host.watch();
    watch.sample();
    let reboot_with = |watch: &Watch, mib: u64| {
        host.write(
            "proc/meminfo",
            format!("MemTotal: {} kB\nMemAvailable: 30000000 kB\n", mib << 10),
        );
        host.reboot(watch)
    };
    watch = reboot_with(&watch, 65_000);
    watch.sample().has_no_alarm();
    watch = reboot_with(&watch, 49_000);
    let known = watch.sample().is("memory.size", "", Warn, "where it has had 64 GiB").clone();
    for (mib, grade) in [(48_990, Pass), (32_000, Warn), (65_536, Pass), (49_000, Warn)] {
        watch = reboot_with(&watch, mib);
        watch.acknowledge(&known);
        watch.sample().is("memory.size", "", grade, "");
    }
}

#[test]
fn a_hypervisor_may_take_or_lend_memory_while_its_guest_runs() {
    let host = Host::bare();
    host.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: hypervisor\n");
    let set = |gib: u64| {
        host.write("proc/meminfo", format!("MemTotal: {0} kB\nMemAvailable: {0} kB\n", gib << 20))
    };
    let mut watch = host.watch();
    for gib in [8, 4, 16] {
        set(gib);
        watch.sample().has_no_alarm();
    }
    set(8);
    watch = host.reboot(&watch);
    watch.sample().has_no_alarm();
    set(4);
    host.reboot(&watch).sample().is("memory.size", "", Warn, "4 GiB, where it has had 8 GiB");
}

#[test]
fn memory_pressure_fails_only_a_host_that_is_short_and_names_a_service_at_its_limit() {
    let host = Host::bare();
    stall(&host, "memory", 70.0, 60.0);
    let group = |path: &str, current: &str, avg: &str| {
        let pressure = format!("some avg10={avg} avg60={avg} avg300=0.00 total=1");
        let files =
            [("memory.max", "1000"), ("memory.current", current), ("memory.pressure", &pressure)];
        host.fill(&format!("sys/fs/cgroup/{path}"), &files);
    };
    group("kubepods.slice", "1000", "90.00");
    group("system.slice", "10", "70.00");
    group("system.slice/cache.service", "1000", "0.00");
    assert!(!host.grade().is("pressure.memory", "", Warn, "").summary.contains("limit"));
    group("system.slice/indexer.service", "990", "70.00");
    host.grade().is("pressure.memory", "", Warn, "indexer.service waited at its own limit");
    host.set_memory(4, 0, 0);
    host.grade().is("pressure.memory", "", Fail, "");
}

#[test]
fn a_kill_at_the_limit_of_all_pods_is_the_nodes_even_beside_a_containers_own() {
    let host = Host::bare();
    let set = |kills: u32, at_own_limit: u32, at_pods_limit: u32| {
        host.write("proc/vmstat", format!("allocstall_normal 0\noom_kill {kills}\n"));
        for (group, all, own) in [
            ("", at_own_limit + at_pods_limit, at_pods_limit),
            ("/greedy", at_own_limit, at_own_limit),
        ] {
            let files = [
                ("memory.events", &*format!("oom {all}")),
                ("memory.events.local", &format!("oom {own}")),
            ];
            host.fill(&format!("sys/fs/cgroup/kubepods.slice{group}"), &files);
        }
    };
    set(0, 0, 0);
    let mut watch = host.watch();
    watch.sample();
    set(1, 1, 0);
    watch.sample().is("memory.oom", "", Pass, "greedy has run into its own limit");
    set(3, 2, 1);
    watch.sample().is("memory.oom", "", Warn, "1 OOM kill in 1 hour, at the limit of all pods");
}

#[test]
fn cgroup_v1_tells_a_kill_at_the_limit_of_all_pods_by_that_limit_being_hit() {
    let host = Host::bare();
    let set = |kills: u32, hits: u32| {
        host.write("proc/vmstat", format!("allocstall_normal 0\noom_kill {kills}\n"));
        host.write("sys/fs/cgroup/memory/kubepods/memory.failcnt", format!("{hits}\n"));
    };
    set(0, 0);
    let mut watch = host.watch();
    watch.sample();
    set(1, 0);
    watch.sample().has_no_alarm();
    watch.after(2.0 * HOUR);
    set(2, 40);
    watch.sample().is("memory.oom", "", Warn, "1 OOM kill");
}
