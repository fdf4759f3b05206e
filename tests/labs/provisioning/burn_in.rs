//! `burn-in.sh` on a made-up host that has this kernel's counters of the CPUs and the disks. So the
//! load is real, and what else happens on this machine cannot change the verdict.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use nodewell_test_tree::Tree;
use nodewell_tests::{Daemon, agent, binary, finish, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::PACKAGING;

/// Longer than any test waits.
const HOUR: u32 = 3600;

struct Bench {
    host: Tree,
    work: TempDir,
    mounts: Vec<PathBuf>,
}

impl Bench {
    /// Its disk is a loop device in memory, so its counters are its own and no real disk is worn.
    fn new(burn_in_policy: &str) -> Self {
        let mut bench =
            Self { host: Tree::bare(), work: TempDir::new().unwrap(), mounts: Vec::new() };
        let image = bench.path("disk.img");
        finish(Command::new("mkfs.ext4").arg("-q").arg(&image).arg("32M")).exits(0);
        fs::create_dir(bench.disk()).unwrap();
        bench.mount("-oloop", &image, bench.disk());
        for file in ["proc/stat", "proc/diskstats"] {
            bench.host.write(file, "");
            bench.mount("--bind", &Path::new("/").join(file), bench.host.path(file));
        }
        let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
        let own = mounts
            .lines()
            .find(|line| line.contains(&format!("{}/the", bench.work.path().display())));
        bench.host.write("proc/1/mountinfo", own.unwrap());
        let number = own.unwrap().split(' ').nth(2).unwrap();
        bench.host.write(format!("sys/dev/block/{number}/size"), "65536\n");

        // A container may have only some of the CPUs that the kernel counts.
        let counted = fs::read_to_string("/proc/stat").unwrap().matches("\ncpu").count();
        let cpu_busy = 90 * std::thread::available_parallelism().unwrap().get() / counted;
        let policy = fs::read_to_string(format!("{PACKAGING}/burn-in/policy.toml")).unwrap();
        let policy = format!("{policy}\n[burn_in]\ncpu_busy = {cpu_busy}\n{burn_in_policy}");
        fs::write(bench.path("policy.toml"), policy).unwrap();
        bench
    }

    fn mount(&mut self, option: &str, source: &Path, target: PathBuf) {
        finish(Command::new("mount").arg(option).arg(source).arg(&target)).exits(0);
        self.mounts.push(target);
    }

    fn path(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    fn disk(&self) -> PathBuf {
        self.path("the disk:1")
    }

    fn script(&self, seconds: u32) -> Command {
        let built = binary("nodewell-agent");
        let path =
            format!("{}:{}", built.parent().unwrap().display(), std::env::var("PATH").unwrap());
        // A shell cannot trap a signal that it was started to ignore, as under nohup.
        let mut script = Command::new("env");
        script.arg("--default-signal").arg(format!("{PACKAGING}/burn-in/burn-in.sh"));
        script.arg(seconds.to_string()).arg(self.disk()).current_dir(&self.work).env("PATH", path);
        script.envs([("MEMORY", "16M"), ("FILE_SIZE", "8M"), ("POLICY", "policy.toml")]);
        script.env("NODEWELL_AGENT_ROOT", self.host.root()).env("NODEWELL_AGENT_INTERVAL", "500ms");
        script
    }

    /// Starts a long burn-in, and waits until both loads and the watch run.
    fn start(&self) -> Daemon {
        let mut script = Daemon::start(&mut self.script(HOUR));
        script.wait_for_line("so far");
        for program in ["stress-ng", "fio"] {
            self.process(program);
        }
        script
    }

    /// The processes that the script started, by their working directory, with their names.
    fn processes(&self) -> Vec<(Pid, String)> {
        let process = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            let is_ours = fs::read_link(entry.path().join("cwd")).ok()? == self.work.path();
            is_ours.then_some((pid, fs::read_to_string(entry.path().join("comm")).ok()?))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
    }

    fn process(&self, name: &str) -> Pid {
        wait_for(name, || {
            self.processes().into_iter().find(|it| it.1.trim() == name).map(|it| it.0)
        })
    }

    fn report(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("burn-in.json")).unwrap()).unwrap()
    }

    /// It ended with this status and this headline, and left no load and no file behind.
    #[track_caller]
    fn ends(&self, script: &mut Daemon, status: i32, headline: &str) -> String {
        assert_eq!(script.wait_for_exit().code(), Some(status));
        let output = script.output();
        assert!(output.contains(&format!("rack3-07: {headline}")), "{output}");
        wait_until("the loads to be gone", || self.processes().is_empty());
        let left: Vec<_> =
            fs::read_dir(self.disk()).unwrap().map(|it| it.unwrap().file_name()).collect();
        assert_eq!(left, ["lost+found"]);
        output
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        for (pid, _) in self.processes() {
            _ = kill(pid, Signal::SIGKILL);
        }
        for target in &self.mounts {
            _ = Command::new("umount").arg("--lazy").arg(target).status();
        }
    }
}

#[test]
fn a_sound_host_passes_with_its_load_measured() {
    // On a busy machine the loads can take seconds to start.
    let bench = Bench::new("max_gap = 50");
    bench.ends(&mut Daemon::start(&mut bench.script(8)), 0, "pass");
    let report = bench.report();
    let loads = report["checks"].as_array().unwrap().iter().filter(|it| it["id"] == "burn_in.load");
    let seconds: Vec<_> =
        loads.map(|it| it["evidence"]["loaded_seconds"].as_f64().unwrap()).collect();
    assert!(seconds.len() == 2 && seconds.iter().all(|it| *it >= 1.0), "{report:#}");
    assert!(fs::read_to_string(bench.path("burn-in.html")).unwrap().contains("<polyline"));
}

#[test]
fn a_load_that_is_killed_fails_it_at_once() {
    for (program, load) in [("stress-ng", "stress-ng"), ("fio", "fio-1")] {
        let bench = Bench::new("");
        let mut script = bench.start();
        kill(bench.process(program), Signal::SIGKILL).unwrap();
        let output = bench.ends(&mut script, 2, "fail");
        let says_so = |line: &str| line.contains(load) && line.contains("failed with status 137");
        assert!(output.lines().any(says_so), "{output}");
        assert_eq!(bench.report()["grade"], "fail");
    }
}

#[test]
fn a_load_that_stalls_is_found_by_the_kernels_counters() {
    let bench = Bench::new("max_gap = 0.1");
    let mut script = bench.start();
    kill(bench.process("fio"), Signal::SIGSTOP).unwrap();
    let output = bench.ends(&mut script, 2, "fail");
    assert!(
        output.lines().any(|it| it.contains("the disk:1 on loop") && it.contains("not tested")),
        "{output}"
    );
}

#[test]
fn any_signal_ends_it_with_no_verdict_and_nothing_left() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGUSR1] {
        let bench = Bench::new("");
        let mut script = bench.start();
        script.signal(signal);
        bench.ends(&mut script, 3, "no verdict");
    }
}

/// No lab has a GPU, so scripts stand in for the makers' tools.
#[test]
fn each_gpu_gets_the_named_load() {
    let bench = Bench::new("max_gap = 50");
    bench.host.add_pci("0000:03:00.0", "0x030200", "10de:2330", "nvidia");
    let amd = bench.host.add_amd_gpu("0000:04:00.0", &["card0", "renderD128"]);
    bench.host.fill(&amd, &[("gpu_busy_percent", "0")]);
    let node = [("properties", "drm_render_minor 128"), ("gpu_id", "4242")];
    bench.host.fill("sys/class/kfd/kfd/topology/nodes/1", &node);
    let burn_in = |recipe: &str, seconds, verdict| {
        let tools = [
            ("nvidia-smi", "case $3 in *uuid) echo GPU-1 ;; *) echo '100, 71' ;; esac"),
            (
                "gpu_burn",
                "test $CUDA_VISIBLE_DEVICES = GPU-1 && sleep $1 && echo \"GPU 0: $VERDICT\"",
            ),
            ("rvs", "grep 'device: 4242' \"$2\" && exit 7"),
        ];
        for (name, script) in tools {
            fs::write(bench.path(name), format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(bench.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let load = format!("PATH=$PWD:$PATH {PACKAGING}/burn-in/{recipe}");
        finish(bench.script(seconds).env("GPU_LOAD", load).env("VERDICT", verdict))
    };
    let tested = burn_in("gpu-nvidia.sh", 6, "OK").exits(1).stdout;
    let line =
        |gpu| tested.lines().find(|it| it.contains("burn_in.load") && it.contains(gpu)).unwrap();
    assert!(
        line("0000:03:00.0").starts_with("PASS") && line("card0").contains("not tested"),
        "{tested}"
    );
    burn_in("gpu-nvidia.sh", 6, "FAULTY").exits(2).says("GPU 0: FAULTY");
    burn_in("gpu-amd.sh", HOUR, "").exits(2).says("failed with status 7");
}

#[test]
fn the_live_host_finds_a_directorys_disk_and_refuses_a_tmpfs() {
    let bench = Bench::new("");
    let watch = |directory: &Path| {
        finish(agent().args(["report", "--for=2s", "--burn-in", "--loaded"]).arg(directory))
    };
    watch(&bench.disk()).exits(2).says("the disk:1 on loop");
    watch(bench.work.path()).exits(3).says("not on a local disk");
}
