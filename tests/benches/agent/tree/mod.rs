//! A host of any size, made of files in memory, that both the agent and node_exporter can read.

mod hardware;
mod pods;

use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Shape {
    pub cpus: usize,
    /// Half are NVMe, and half SATA.
    pub drives: usize,
    pub gpus: usize,
    /// Those of the drives and GPUs included.
    pub sensors: usize,
    pub pods: usize,
    /// So many of the pods.
    pub runs: usize,
}

pub const LARGE: Shape =
    Shape { cpus: 256, drives: 24, gpus: 8, sensors: 300, pods: 200, runs: 20 };
pub const TENTH: Shape = Shape { cpus: 26, drives: 2, gpus: 1, sensors: 30, pods: 20, runs: 2 };
pub const SMALL: Shape = Shape { cpus: 4, drives: 2, gpus: 1, sensors: 6, pods: 3, runs: 2 };

const SHARE_THAT_CHANGES: f64 = 0.2;

pub struct Tree {
    files: nodewell_test_tree::Tree,
    shape: Shape,
    temperatures: Vec<PathBuf>,
    /// The numbers of the pods that are runs, oldest first.
    runs: Vec<usize>,
    pods_so_far: usize,
}

impl Deref for Tree {
    type Target = nodewell_test_tree::Tree;

    fn deref(&self) -> &Self::Target {
        &self.files
    }
}

impl Tree {
    pub fn grow(shape: Shape) -> Self {
        let files = nodewell_test_tree::Tree::in_folder(crate::open_folder("/dev/shm"));
        let mut tree =
            Self { files, shape, temperatures: Vec::new(), runs: Vec::new(), pods_so_far: 0 };
        tree.add_hardware();
        tree.add_pods();
        tree
    }

    pub fn path(&self) -> &Path {
        self.files.root()
    }

    /// Moves a fifth of the temperatures, and the counters of every run.
    pub fn change(&self) {
        for path in self.temperatures.iter().filter(|_| fastrand::f64() < SHARE_THAT_CHANGES) {
            overwrite(path, &format!("{}000", fastrand::u8(35..60)));
        }
        self.runs.iter().for_each(|pod| self.advance_run(*pod));
    }

    /// A reader that misses a part of the host would look cheap.
    pub fn assert_seen(&self, node: &Value, metrics: &str) {
        let Shape { cpus, drives, gpus, sensors, runs, .. } = self.shape;
        let checks = node["checks"].as_array().unwrap();
        let passing =
            |id| checks.iter().filter(|it| it["id"] == id && it["grade"] == "pass").count();
        let ids =
            ["disk.smart", "gpu.errors", "thermal.sensor", "workload.cpu", "thermal.throttle"];
        assert_eq!(ids.map(passing), [drives, gpus, sensors, runs, 1], "{:#}", node["problems"]);

        let series = |name| metrics.lines().filter(|line| line.starts_with(name)).count();
        let names = [
            "node_cpu_core_throttles_total",
            "node_nvme_info",
            "node_drm_gpu_busy_percent",
            "node_hwmon_temp_celsius",
        ];
        assert_eq!(names.map(series), [cpus / 2, drives / 2, gpus, sensors]);
    }
}

/// The start of a file, so that no reader finds it empty.
fn overwrite(path: &Path, start: &str) {
    fs::File::options().write(true).open(path).unwrap().write_all(start.as_bytes()).unwrap();
}
