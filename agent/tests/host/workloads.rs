use nodewell_proto::Grade::{Pass, Skip, Unknown, Warn};
use nodewell_proto::Workload;

use crate::host::{Graded, Host};

const UID: &str = "0b9c7a1e-5d2f-4c3b-8a6e-1f2e3d4c5b6a";
const RUN: &str = "nodewell-k3x9";
const GIB: u64 = 1 << 30;
const V2: &str = "sys/fs/cgroup";
const V1: &str = "sys/fs/cgroup/memory";

fn id(digit: char) -> String {
    digit.to_string().repeat(64)
}

fn pod() -> String {
    format!("kubepods/burstable/pod{UID}")
}

fn steps() -> String {
    format!("{}/{}", pod(), id('a'))
}

fn stall(avg: f64) -> String {
    let line = |kind| format!("{kind} avg10={avg:.2} avg60={avg:.2} avg300=0.00 total=1\n");
    line("some") + &line("full")
}

impl Host {
    fn with_run(top: &str, group: &str) -> Self {
        let host = Self::bare();
        host.add_run(top, group);
        host
    }

    pub fn add_run(&self, top: &str, group: &str) {
        self.add_container(top, group, 100, &format!("sh\0-c\0wait\0nodewell-sandbox\0{RUN}\0"));
    }

    fn add_container(&self, top: &str, group: &str, pid: u32, command: &str) {
        self.write("proc/1/comm", "init\n");
        self.write(format!("proc/{pid}/cmdline"), command);
        let name = command.split('\0').next().unwrap();
        self.fill(&format!("proc/{pid}"), &[("comm", name), ("cgroup", &format!("0::/{group}"))]);
        self.write(format!("{top}/{group}/cgroup.procs"), format!("{pid}\n"));
        let v2 = [
            ("cpu.stat", "usage_usec 93000000\nnr_periods 1000\nnr_throttled 0\nthrottled_usec 0"),
            ("cpu.max", "200000 100000"),
            ("memory.current", "1073741824"),
            ("memory.stat", "anon 1\ninactive_file 268435456"),
            ("memory.peak", "2147483648"),
            ("memory.max", "4294967296"),
            ("memory.events", "low 0\noom 0\noom_kill 0\noom_group_kill 0"),
            ("io.stat", "8:0 rbytes=1024 wbytes=2048 rios=1\n8:16 rbytes=1024 wbytes=0 rios=1"),
            ("pids.current", "7"),
        ];
        let v1 = [
            ("cpuacct", "usage", "93000000000"),
            ("cpu", "stat", "nr_periods 1000\nnr_throttled 0\nthrottled_time 0"),
            ("cpu", "cfs_quota_us", "200000"),
            ("cpu", "cfs_period_us", "100000"),
            ("memory", "usage_in_bytes", "1073741824"),
            ("memory", "stat", "inactive_file 5\ntotal_inactive_file 268435456"),
            ("memory", "max_usage_in_bytes", "2147483648"),
            ("memory", "limit_in_bytes", "4294967296"),
            ("memory", "oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 0"),
            ("blkio", "throttle.io_service_bytes", "8:0 Read 2048\n8:0 Write 2048\nTotal 4096"),
            ("pids", "current", "7"),
        ];
        if top == V2 {
            self.write("sys/fs/cgroup/cgroup.controllers", "cpu io memory pids\n");
            return self.fill(&format!("{V2}/{group}"), &v2);
        }
        for (controller, file, value) in v1 {
            let file = format!("{controller}.{file}");
            self.fill(&format!("{V2}/{controller}/{group}"), &[(&file, value)]);
        }
    }

    fn set(&self, files: &[(&str, &str)]) {
        self.fill(&format!("{V2}/{}", steps()), files);
    }
}

fn found(graded: &Graded) -> Vec<(&str, bool)> {
    graded.facts.workloads.iter().map(|it| (&it.container_id[..1], it.service)).collect()
}

#[test]
fn a_run_is_found_and_measured_in_every_layout() {
    let (a, slice) = (id('a'), format!("kubepods-burstable-pod{}.slice", UID.replace('-', "_")));
    let systemd = format!("kubepods.slice/kubepods-burstable.slice/{slice}");
    let user = "user.slice/user-1000.slice/user@1000.service/user.slice";
    let layouts = [
        (steps(), UID),
        (format!("kubepods/pod{UID}/crio-{a}"), UID),
        (format!("{systemd}/cri-containerd-{a}.scope"), UID),
        (format!("{systemd}/crio-{a}.scope"), UID),
        (format!("system.slice/containerd.service/{slice}:cri-containerd:{a}"), UID),
        (format!("docker/{a}"), ""),
        (format!("system.slice/docker-{a}.scope"), ""),
        (format!("{user}/docker-{a}.scope"), ""),
    ];
    for (top, (group, pod_uid)) in
        [V2, V1].into_iter().flat_map(|top| layouts.iter().map(move |it| (top, it)))
    {
        let graded = Host::with_run(top, group).grade();
        let expected = Workload {
            sandbox: RUN.into(),
            pod_uid: (*pod_uid).into(),
            container_id: a.clone(),
            cpu_microseconds: Some(93_000_000),
            cpu_limit_millicores: Some(2000),
            cpu_periods: Some(1000),
            throttled_periods: Some(0),
            throttled_microseconds: Some(0),
            working_set_bytes: Some(3 * GIB / 4),
            peak_working_set_bytes: Some(3 * GIB / 4),
            peak_memory_bytes: Some(2 * GIB),
            memory_limit_bytes: Some(4 * GIB),
            oom_kills: Some(0),
            limit_ooms: (top == V2).then_some(0),
            read_bytes: Some(2048),
            written_bytes: Some(2048),
            processes: Some(7),
            ..Workload::default()
        };
        assert_eq!(graded.facts.workloads, [expected], "{top}/{group}");
        graded.is("workload.cpu", RUN, Pass, "93 s of CPU");
        graded.is("workload.memory", RUN, Pass, "768 MiB of 4 GiB in use");
        graded.is("workload.io", RUN, Pass, "2 KiB read, 2 KiB written");
    }
}

#[test]
fn a_pods_services_count_and_no_other_container_does() {
    let host = Host::with_run(V2, &steps());
    host.add_container(V2, &format!("{}/{}", pod(), id('b')), 101, "postgres\0");
    host.add_container(V2, &format!("{}/{}", pod(), id('c')), 102, "pause\0");
    host.write(format!("{V2}/{}/{}/memory.max", pod(), id('c')), "max\n");
    host.add_container(V2, &format!("{}/crio-conmon-{}.scope", pod(), id('a')), 103, "conmon\0");
    host.add_container(V2, &format!("docker/{}", id('d')), 104, "sh\0-c\0nodewell-sandbox x\0");
    host.add_container(V2, &format!("docker/{}", id('e')), 105, "sh\0nodewell-sandbox\0<b>\0");
    // Opening it would never return.
    host.hang(&format!("{V2}/docker/{}/memory.max", id('d')));
    let graded = host.grade();
    assert_eq!(found(&graded), [("a", false), ("b", true)]);
    graded.is("workload.cpu", &format!("{RUN}/bbbbbbbbbbbb"), Pass, "");
}

#[test]
fn a_run_is_seen_from_its_start_to_its_end_with_its_peak() {
    let host = Host::bare();
    host.add_container(V2, &steps(), 100, "runc:[2:INIT]\0");
    let mut watch = host.watch();
    watch.sample().is("workload.cpu", "", Skip, "no run");
    host.add_run(V2, &steps());
    assert_eq!(found(&watch.sample()), [("a", false)]);
    host.set(&[("memory.current", "536870912")]);
    watch.sample().is("workload.memory", RUN, Pass, "256 MiB of 4 GiB in use, 768 MiB at most");
    host.remove(&format!("{V2}/{}", pod()));
    watch.sample().is("workload.memory", "", Skip, "no run");
}

#[test]
fn bytes_count_once_through_a_stacked_device() {
    let host = Host::with_run(V2, &steps());
    host.set(&[("io.stat", "253:0 rbytes=1024 wbytes=0\n8:0 rbytes=1024 wbytes=0")]);
    host.write("sys/dev/block/253:0/slaves/sda", "");
    host.grade().is("workload.io", RUN, Pass, "1 KiB read");
}

#[test]
fn what_cannot_be_read_is_unknown_and_what_is_not_counted_is_skipped() {
    let host = Host::with_run(V2, &steps());
    host.remove(&format!("{V2}/{}/io.stat", steps()));
    host.grade().is("workload.io", RUN, Skip, "does not count I/O");
    host.set(&[("cpu.stat", "\u{1}")]);
    host.grade().is("workload.cpu", RUN, Unknown, "cpu.stat");
    host.remove("proc/1");
    host.grade().is("workload.cpu", "", Unknown, "hides the host's processes");
}

#[test]
fn throttling_is_the_runs_matter_and_starvation_the_nodes() {
    let host = Host::with_run(V2, &steps());
    host.write("proc/pressure/cpu", stall(95.0));
    host.set(&[("cpu.pressure", &stall(90.0))]);
    let mut watch = host.watch();
    watch.sample().is("workload.cpu", RUN, Warn, "other work kept it from the CPUs for 90%");
    host.set(&[("cpu.pressure", &stall(70.0))]);
    watch.sample().is("workload.cpu", RUN, Warn, "70%");

    let throttled = |periods: u32, idle: u32| {
        let stat = format!("usage_usec 1\nnr_periods 1000\nnr_throttled {periods}");
        host.set(&[("cpu.stat", &stat), ("cpu.pressure", &stall(90.0))]);
        host.write("proc/uptime", format!("8640000.00 {idle}.00\n"));
    };
    throttled(600, 16);
    let graded = watch.sample();
    graded.is("workload.cpu", RUN, Pass, "throttled 60% of the time at its own limit of 2 CPU");
    graded.has_no_alarm();
    throttled(700, 16);
    watch.sample().is("pressure.cpu", "", Warn, "95%");
}

#[test]
fn a_run_that_thrashes_at_its_limit_raises_no_alarm_while_the_host_has_memory() {
    let host = Host::with_run(V2, &steps());
    host.set_memory(32, 8, 8);
    host.set(&[("memory.peak", "4294967296"), ("memory.pressure", &stall(70.0))]);
    host.set(&[("io.pressure", &stall(70.0))]);
    host.write("proc/pressure/memory", stall(70.0));
    host.write("proc/pressure/io", stall(70.0));
    let mut watch = host.watch_with("workload.io_full_warn = 50");
    watch.settled().has_no_alarm();
    host.set(&[("memory.pressure", &stall(0.0))]);
    watch.sample().is("workload.io", RUN, Warn, "70%");

    // The host's averages outlast the run.
    host.remove(&format!("{V2}/{}", pod()));
    watch.after(100.0).has_no_alarm();
    host.set_memory(5, 8, 8);
    assert!(
        watch.sample().checks.iter().any(|it| it.id == "pressure.memory" && it.grade().is_alarm())
    );
    host.set_memory(32, 8, 8);
    watch.after(100.0).is("pressure.io", "", Warn, "70%");
}

#[test]
fn a_kill_is_the_nodes_fault_only_below_the_runs_own_limit() {
    let host = Host::with_run(V2, &steps());
    host.set(&[("memory.events", "oom 0\noom_kill 2")]);
    host.grade().is("workload.memory", RUN, Warn, "2 OOM kills below its own limit");
    host.write(format!("{V2}/{}/memory.events", pod()), "oom 1\noom_kill 2\n");
    host.grade().is("workload.memory", RUN, Pass, "2 OOM kills at its own limit");
}

#[test]
fn with_cgroup_v1_the_signs_tell_whose_kill_it_was() {
    let host = Host::with_run(V1, &steps());
    let kills = |all: u32, stalls: u32, of_the_run: u32, peak: u64| {
        host.write("proc/vmstat", format!("oom_kill {all}\nallocstall_normal {stalls}\n"));
        let (kills, peak) = (format!("oom_kill {of_the_run}"), peak.to_string());
        let files = [("memory.oom_control", &*kills), ("memory.max_usage_in_bytes", &peak)];
        host.fill(&format!("{V1}/{}", steps()), &files);
    };
    kills(0, 50, 0, GIB);
    let mut watch = host.watch();
    watch.sample();
    // In a container that came and went between two samples.
    kills(1, 50, 0, GIB);
    watch.after(600.0).has_no_alarm();
    kills(2, 90, 1, 4 * GIB);
    let graded = watch.after(600.0);
    graded.is("workload.memory", RUN, Pass, "1 OOM kill at its own limit");
    graded.has_no_alarm();
    kills(3, 200, 1, 4 * GIB);
    watch.after(600.0).is("memory.oom", "", Warn, "1 OOM kill in 1 hour");

    kills(3, 200, 1, GIB);
    host.grade().is("workload.memory", RUN, Warn, "the host ran out of memory");
}

#[test]
fn a_snapshot_holds_the_runs_and_no_other_command_line() {
    let host = Host::with_run(V2, &steps());
    host.add_container(V2, &format!("docker/{}", id('d')), 104, "sh\0-c\0login hunter2\0");
    host.run("snapshot host.tar.gz").exits(0);
    let copy = Host::empty();
    let archive = std::fs::File::open(host.path("host.tar.gz")).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(copy.path("")).unwrap();
    assert_eq!(copy.grade().facts.workloads, host.grade().facts.workloads);
    assert!(copy.path("proc/100/cmdline").exists() && !copy.path("proc/104").exists());
}

#[test]
fn a_run_is_seen_inside_kind_k3s_and_cri_o() {
    let (node, own, slice) = (id('b'), id('a'), format!("pod{}.slice", UID.replace('-', "_")));
    for group in [
        format!(
            "system.slice/docker-{node}.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-{slice}/cri-containerd-{own}.scope"
        ),
        format!("docker/{node}/{}", steps()),
        format!("system.slice/k3s.service/kubepods-burstable-{slice}:cri-containerd:{own}"),
        format!("kubepods.slice/kubepods-{slice}/crio-{own}.scope"),
    ] {
        let host = Host::with_run(V2, &group);
        if group.contains("crio") {
            // crun keeps the processes one level down, and conmon has a group beside them.
            host.fill(&format!("{V2}/{group}"), &[("container/cgroup.procs", "100")]);
            host.write(format!("{V2}/{group}/cgroup.procs"), "");
            host.write(
                format!("{V2}/{}/cgroup.procs", group.replace("crio-", "crio-conmon-")),
                "99\n",
            );
        }
        let graded = host.grade();
        assert_eq!(graded.subjects("workload.cpu"), [RUN], "{group}");
        assert_eq!(graded.facts.workloads[0].pod_uid, UID);
    }
}
