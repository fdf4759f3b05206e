//! A made-up host with one GPU, for the real agent to read.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Aggregator;
use crate::{Daemon, agent};

const GPU: &str = "devices/pci0000:00/0000:03:00.0";

pub struct Host {
    pub state_dir: PathBuf,
    dir: TempDir,
}

impl Host {
    pub fn new(name: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let host = Self { state_dir: dir.path().join("state"), dir };
        write(&host.root().join("proc/sys/kernel/hostname"), name);
        write(&host.root().join("proc/sys/kernel/random/boot_id"), "first-boot");
        write(&host.root().join("dev/dri/renderD128"), "");

        // Two whole trees, so that the agent never sees half a change.
        let [with, without] = ["with-gpu", "without-gpu"].map(|name| host.root().join(name));
        for folder in ["class/drm", "bus/pci/devices", "bus/pci/drivers/amdgpu"] {
            [&with, &without].iter().for_each(|sys| fs::create_dir_all(sys.join(folder)).unwrap());
        }
        let gpu = with.join(GPU);
        for (file, text) in [("class", "0x030000"), ("vendor", "0x1002"), ("device", "0x744c")] {
            write(&gpu.join(file), text);
        }
        symlink("../../../bus/pci/drivers/amdgpu", gpu.join("driver")).unwrap();
        symlink(format!("../../../{GPU}"), with.join("bus/pci/devices/0000:03:00.0")).unwrap();
        for node in ["card0", "renderD128"] {
            fs::create_dir_all(gpu.join("drm").join(node)).unwrap();
            symlink("../..", gpu.join("drm").join(node).join("device")).unwrap();
            symlink(format!("../../{GPU}/drm/{node}"), with.join("class/drm").join(node)).unwrap();
        }
        host.set_gpu(true);
        host
    }

    pub fn root(&self) -> PathBuf {
        self.dir.path().join("root")
    }

    pub fn set_gpu(&self, is_present: bool) {
        let next = self.root().join("next");
        symlink(if is_present { "with-gpu" } else { "without-gpu" }, &next).unwrap();
        fs::rename(next, self.root().join("sys")).unwrap();
    }

    /// Its agent's command. The address and token are in variables, so that a flag can name others.
    pub fn agent(&self, aggregator: &Aggregator) -> Command {
        let mut command = agent();
        command.arg("run").arg("--root").arg(self.root()).arg("--state-dir").arg(&self.state_dir);
        command.env("NODEWELL_AGENT_SERVER", &aggregator.address);
        command.env("NODEWELL_AGENT_TOKEN_FILE", &aggregator.token_file);
        command.env("NODEWELL_AGENT_INTERVAL", "200ms");
        command
    }

    pub fn start_agent(&self, aggregator: &Aggregator) -> Daemon {
        Daemon::start(&mut self.agent(aggregator))
    }
}

fn write(path: &Path, line: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("{line}\n")).unwrap();
}
