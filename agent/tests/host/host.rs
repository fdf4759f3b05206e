//! A host made of files, and ways to grade it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use nodewell_assess::Assessor;
use nodewell_assess::policy::Policy;
use nodewell_collector::{Collector, Root};
use nodewell_proto::{Acknowledgement, Check, Facts, Grade};
use tempfile::TempDir;

pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 24.0 * HOUR;
const GIB_IN_KIB: u64 = 1 << 20;

pub struct Host(TempDir);

impl Host {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// 64 GiB of memory, up for 100 days, and no devices.
    pub fn bare() -> Self {
        let host = Self::empty();
        host.write("proc/sys/kernel/hostname", "rack3-07\n");
        host.write("proc/sys/kernel/random/boot_id", "first-boot\n");
        host.write("proc/uptime", "8640000.00 1.00\n");
        host.write("proc/vmstat", "pswpin 0\noom_kill 0\n");
        host.write("proc/cpuinfo", "processor\t: 0\nmodel name\t: Fast CPU\n\nprocessor\t: 1\n");
        host.set_memory(32, 0, 0);
        fs::create_dir(host.path("dev")).unwrap();
        host
    }

    /// nvme0, sda, sdb and vda; bochs as card0, and virtio-gpu as card1.
    pub fn qemu() -> Self {
        let host = Self::empty();
        let archive =
            flate2::read::GzDecoder::new(&include_bytes!("captures/qemu-root.tar.gz")[..]);
        let mut archive = tar::Archive::new(archive);
        for entry in archive.entries().unwrap() {
            let mut entry = entry.unwrap();
            // sysfs's own modes would keep a test from changing it.
            match entry.header().entry_type() {
                tar::EntryType::Directory => {
                    fs::create_dir_all(host.path(entry.path().unwrap())).unwrap()
                }
                tar::EntryType::Symlink => {
                    host.link(entry.path().unwrap(), entry.link_name().unwrap().unwrap())
                }
                _ => {
                    let mut bytes = Vec::new();
                    std::io::Read::read_to_end(&mut entry, &mut bytes).unwrap();
                    host.write(entry.path().unwrap(), bytes);
                }
            }
        }
        host
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    /// All at once, as the kernel changes a value.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.made_room_for(path);
        let draft = path.with_file_name(".draft");
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn fill(&self, directory: &str, files: &[(&str, &str)]) {
        for (name, value) in files {
            self.write(format!("{directory}/{name}"), format!("{value}\n"));
        }
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let target = target.as_ref();
        // An absolute target is made the test's own, so that a test can write through the link.
        let target = target.strip_prefix("/").map_or(target.to_owned(), |inside| self.path(inside));
        symlink(target, self.made_room_for(path)).unwrap();
    }

    /// Opening this file never returns.
    pub fn hang(&self, path: &str) {
        nix::unistd::mkfifo(&self.made_room_for(path), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }

    /// Reading this file ends in an error, for root too.
    pub fn break_reads(&self, path: &str) {
        fs::create_dir(self.made_room_for(path)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    fn made_room_for(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = fs::remove_file(&path);
        path
    }

    /// In GiB.
    pub fn set_memory(&self, available: u64, swap: u64, swap_used: u64) {
        let lines = [
            ("MemTotal", 64),
            ("MemAvailable", available),
            ("SwapTotal", swap),
            ("SwapFree", swap - swap_used),
        ];
        self.write(
            "proc/meminfo",
            lines.map(|(key, gib)| format!("{key}: {} kB\n", gib * GIB_IN_KIB)).concat(),
        );
    }

    /// Gives the device's directory, which is below a port with 16 lanes.
    pub fn add_pci(&self, address: &str, class: &str, id: &str, driver: &str) -> String {
        let port = "sys/devices/pci0000:00/0000:00:01.0";
        let device = format!("{port}/{address}");
        let (vendor, model) = id.split_once(':').unwrap();
        self.write(format!("{port}/max_link_width"), "16\n");
        self.fill(
            &device,
            &[
                ("class", class),
                ("vendor", &format!("0x{vendor}")),
                ("device", &format!("0x{model}")),
            ],
        );
        self.link(format!("sys/bus/pci/devices/{address}"), format!("/{device}"));
        if !driver.is_empty() {
            self.link(format!("{device}/driver"), format!("/sys/bus/pci/drivers/{driver}"));
        }
        device
    }

    pub fn add_drm(&self, device: &str, nodes: &[&str]) {
        for node in nodes {
            self.link(format!("{device}/drm/{node}/device"), "../..");
            self.link(format!("sys/class/drm/{node}"), format!("/{device}/drm/{node}"));
            self.write(format!("dev/dri/{node}"), "");
        }
    }

    pub fn add_amd_gpu(&self, address: &str, nodes: &[&str]) -> String {
        let device = self.add_pci(address, "0x030000", "1002:744c", "amdgpu");
        self.add_drm(&device, nodes);
        device
    }

    /// Gives the chip's directory.
    pub fn add_chip(&self, entry: &str, device: &str, files: &[(&str, &str)]) -> String {
        let chip = format!("{device}/hwmon/{entry}");
        self.fill(&chip, files);
        self.link(format!("{chip}/device"), "../..");
        self.link(format!("sys/class/hwmon/{entry}"), format!("/{chip}"));
        chip
    }

    /// As a one-shot report grades it.
    pub fn grade(&self) -> Graded {
        self.watch().sample()
    }

    pub fn watch(&self) -> Watch {
        self.watch_with("")
    }

    pub fn watch_with(&self, policy: &str) -> Watch {
        let policy: Policy = toml::from_str(policy).unwrap();
        Watch {
            collector: Collector::new(Root::open(Some(self.0.path())).unwrap(), Duration::ZERO),
            assessor: Assessor::new(policy, Default::default()),
            now: 1.8e9,
        }
    }

    /// Runs the agent in this host's directory, with that as its root.
    pub fn run(&self, arguments: &str) -> Ran {
        let mut agent = Command::new(env!("CARGO_BIN_EXE_nodewell-agent"));
        agent.env_clear().env("NODEWELL_AGENT_ROOT", self.0.path()).current_dir(self.0.path());
        let output = agent.args(arguments.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A daemon whose clock the test moves.
pub struct Watch {
    collector: Collector,
    pub assessor: Assessor,
    now: f64,
}

impl Watch {
    pub fn sample(&mut self) -> Graded {
        self.after(10.0)
    }

    pub fn after(&mut self, seconds: f64) -> Graded {
        self.now += seconds;
        let facts = self.collector.collect();
        let checks = self.assessor.assess(&facts, self.now);
        let keys: std::collections::HashSet<_> = checks.iter().map(Check::key).collect();
        assert_eq!(keys.len(), checks.len(), "two checks have one id and identity: {checks:#?}");
        for check in &checks {
            assert!(!check.summary.is_empty(), "no summary: {check:#?}");
            assert_eq!(
                check.advice.is_empty(),
                matches!(check.grade(), Grade::Pass | Grade::Skip),
                "{check:#?}"
            );
        }
        Graded { facts, checks }
    }

    /// Samples until a change has lasted.
    pub fn settled(&mut self) -> Graded {
        self.sample();
        self.sample();
        self.sample()
    }

    pub fn acknowledge(&mut self, check: &Check) {
        self.assessor.set_acknowledgements(vec![Acknowledgement::of(check)]);
    }
}

pub struct Graded {
    pub facts: Facts,
    pub checks: Vec<Check>,
}

impl Graded {
    pub fn subjects(&self, id: &str) -> Vec<&str> {
        self.checks.iter().filter(|check| check.id == id).map(|check| &*check.subject).collect()
    }

    /// Asserts a check's grade, and that its summary holds `words`.
    #[track_caller]
    pub fn is(&self, id: &str, subject: &str, grade: Grade, words: &str) -> &Check {
        let check = self.checks.iter().find(|check| check.id == id && check.subject == subject);
        let check = check
            .unwrap_or_else(|| panic!("{id} has no {subject:?}, only {:?}", self.subjects(id)));
        assert!(
            check.grade() == grade && check.summary.contains(words),
            "expected {grade}, {words:?}; got {} {check:#?}",
            check.grade()
        );
        check
    }

    #[track_caller]
    pub fn has_no_alarm(&self) {
        let alarms: Vec<_> = self.checks.iter().filter(|check| check.grade().is_alarm()).collect();
        assert!(alarms.is_empty(), "{alarms:#?}");
    }
}
