//! Measures the load on each part during a watch, and reads how the load programs ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use nodewell_assess::burn_in::{Load, LoadFailure, Loaded};
use nodewell_assess::parts::is_for_work;
use nodewell_base::text_file;
use nodewell_collector::{CpuTicks, DiskWork, Root, Volume};
use nodewell_proto::{Facts, Gpu};

/// A disk's work comes in bursts, so it is measured over at least this many seconds.
const DISK_SECONDS: f64 = 1.0;
/// CPU counters that have not moved for this many seconds count as unmeasured.
const STALLED_SECONDS: f64 = 1.0;
/// How long a reading from a GPU's load program stays valid.
const MAX_GPU_AGE: Duration = Duration::from_secs(10);
const MAX_OUTCOME_CHARS: usize = 300;

/// Each counter is kept with the second of the watch at which it was read.
pub(super) struct Meter {
    root: Root,
    cpu: (f64, Option<CpuTicks>),
    disks: Vec<Disk>,
    gpus_read_at: f64,
    pub programs: Programs,
}

struct Disk {
    directory: String,
    volume: Volume,
    last: (f64, Option<DiskWork>),
}

impl Meter {
    pub fn start(root: &Root, directories: &[PathBuf], programs: Programs) -> anyhow::Result<Self> {
        let mut disks: Vec<Disk> = Vec::new();
        for directory in directories {
            let path = directory
                .canonicalize()
                .with_context(|| format!("cannot use {}", directory.display()))?;
            let directory = path.display().to_string();
            let volume = Volume::holding(root, &path).with_context(|| {
                format!("{directory} is not on a local disk, so the kernel counts no load there")
            })?;
            ensure!(disks.iter().all(|it| it.directory != directory), "{directory} is given twice");
            disks.push(Disk { directory, last: (0.0, volume.work(root)), volume });
        }
        let cpu = (0.0, CpuTicks::read(root));
        Ok(Self { root: root.clone(), cpu, disks, gpus_read_at: 0.0, programs })
    }

    /// Gives the work since each part was last measured. `now` is the second of the watch.
    pub fn measure(&mut self, now: f64, facts: &Facts) -> Vec<Load> {
        let mut loads = Vec::from_iter(self.cpu(now));
        loads.extend(self.disks.iter_mut().filter_map(|disk| disk.measure(&self.root, now)));
        let seconds = now - std::mem::replace(&mut self.gpus_read_at, now);
        let gpus = facts.gpus.iter().filter(|gpu| is_for_work(gpu.role()));
        loads.extend(gpus.map(|gpu| self.gpu(gpu, seconds)));
        loads
    }

    fn cpu(&mut self, now: f64) -> Option<Load> {
        // Fewer ticks than this are mostly rounding.
        const MIN_TICKS: u64 = 20;
        let (seconds, ticks) = (now - self.cpu.0, CpuTicks::read(&self.root));
        let busy_percent = ticks.zip(self.cpu.1).and_then(|(now, then)| {
            let (busy, idle) =
                (now.busy.checked_sub(then.busy)?, now.idle.saturating_sub(then.idle));
            let all = busy.saturating_add(idle);
            (all >= MIN_TICKS).then(|| 100.0 * busy as f64 / all as f64)
        });
        if busy_percent.is_none() && seconds < STALLED_SECONDS {
            return None;
        }
        self.cpu = (now, ticks);
        let name = "CPUs".to_owned();
        Some(Load {
            subject: name.clone(),
            identity: name,
            seconds,
            busy_percent,
            ..Load::default()
        })
    }

    fn gpu(&self, gpu: &Gpu, seconds: f64) -> Load {
        let [told_busy, celsius] = self.programs.gpu_reading(&gpu.pci_address);
        Load {
            part: Loaded::Gpu,
            subject: gpu.name.clone(),
            identity: gpu.identity.clone(),
            seconds,
            busy_percent: gpu.busy_percent.map(f64::from).or(told_busy.filter(|it| *it <= 100.0)),
            celsius,
            megabytes_per_second: None,
        }
    }
}

impl Disk {
    fn measure(&mut self, root: &Root, now: f64) -> Option<Load> {
        let seconds = Some(now - self.last.0).filter(|seconds| *seconds >= DISK_SECONDS)?;
        let work = self.volume.work(root);
        let (_, earlier) = std::mem::replace(&mut self.last, (now, work));
        let rate =
            |of: fn(DiskWork) -> u64| Some(of(work?).checked_sub(of(earlier?))? as f64 / seconds);
        Some(Load {
            part: Loaded::Disk,
            subject: format!("{} on {}", self.directory, self.volume.name()),
            identity: self.directory.clone(),
            seconds,
            busy_percent: rate(|it| it.busy_milliseconds).map(|rate| (rate / 10.0).min(100.0)),
            megabytes_per_second: rate(|it| it.bytes).map(|rate| rate / 1e6),
            celsius: None,
        })
    }
}

/// The directory of `--loads`. `NAME.load` says `running`, `done` or how that program failed, and
/// `PCI-ADDRESS.gpu` has a GPU's busy percentage and, after a comma, its temperature.
#[derive(Clone)]
pub(super) struct Programs(Option<PathBuf>);

impl Programs {
    pub fn open(directory: Option<&Path>) -> anyhow::Result<Self> {
        if let Some(directory) = directory {
            fs::read_dir(directory)
                .with_context(|| format!("cannot read {}", directory.display()))?;
        }
        Ok(Self(directory.map(Path::to_owned)))
    }

    pub fn are_running(&self) -> bool {
        self.outcomes().iter().any(|it| it.outcome == "running")
    }

    /// `are_due` says that each program should have ended by now.
    pub fn failures(&self, are_due: bool) -> Vec<LoadFailure> {
        let failure = |it: LoadFailure| match &*it.outcome {
            "running" if are_due => Some(LoadFailure { outcome: "did not end".to_owned(), ..it }),
            "running" | "done" => None,
            _ => Some(it),
        };
        self.outcomes().into_iter().filter_map(failure).collect()
    }

    fn outcomes(&self) -> Vec<LoadFailure> {
        let outcome = |entry: fs::DirEntry| {
            let name = entry.file_name().to_str()?.strip_suffix(".load")?.to_owned();
            // The last line of a program's log can hold any bytes.
            let text = text_file::read(&entry.path()).unwrap_or_else(|_| "failed".to_owned());
            let line = text.trim().replace(char::is_control, " ");
            Some(LoadFailure { name, outcome: line.chars().take(MAX_OUTCOME_CHARS).collect() })
        };
        self.0.iter().flat_map(fs::read_dir).flatten().flatten().filter_map(outcome).collect()
    }

    fn gpu_reading(&self, address: &str) -> [Option<f64>; 2] {
        let is_fresh = |path: &PathBuf| {
            let written = fs::metadata(path).and_then(|file| file.modified());
            written.is_ok_and(|at| at.elapsed().unwrap_or_default() < MAX_GPU_AGE)
        };
        let path = self.0.as_ref().map(|it| it.join(format!("{address}.gpu"))).filter(is_fresh);
        let text = path.and_then(|path| text_file::read(&path).ok()).unwrap_or_default();
        let mut numbers =
            text.split(',').map(|it| it.trim().parse().ok().filter(|it| (0.0..150.0).contains(it)));
        [numbers.next().flatten(), numbers.next().flatten()]
    }
}
