//! What the tests of placement and blame share: an aggregator with both runs and agents.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::fleet::{Aggregator, Host};
use crate::{Server, wait_for};

const CONTROLLER: &str = "devices/pci0000:00/0000:02:00.0/nvme/nvme0";
const READ_ONLY_BIT: u8 = 0x08;

impl Aggregator {
    /// Starts a `serve` that has its own settings, such as a rig's.
    pub fn from_command(command: &mut Command) -> Self {
        let mut server = Server::start(command);
        let address = server.daemon.wait_for_line("agents connect to ");
        let (token_file, dir) = (PathBuf::new(), TempDir::new().unwrap());
        let mut started = Self { server, address, token_file, dir };
        started.token_file = started.new_token(&[]);
        started
    }

    /// Waits until the node `takes` these runs, and gives its standing.
    #[track_caller]
    pub fn wait_for_standing(&self, node: &str, takes: &str) -> Value {
        wait_for(&format!("{node} to take {takes}"), || {
            let standing = self.request(&format!("/api/v1/nodes/{node}/placement")).json().ok();
            standing.filter(|standing: &Value| standing["takes"] == takes)
        })
    }
}

impl Host {
    /// Gives it a sound NVMe drive, with a dump of its pages.
    pub fn with_nvme(self) -> Self {
        for sys in ["with-gpu", "without-gpu"].map(|name| self.root().join(name)) {
            let controller = sys.join(CONTROLLER);
            fs::create_dir_all(controller.join("nvme0n1")).unwrap();
            for (file, text) in
                [("model", "SSD"), ("state", "live"), ("nvme0n1/size", "1875385008")]
            {
                fs::write(controller.join(file), text).unwrap();
            }
            fs::create_dir_all(sys.join("class/nvme")).unwrap();
            symlink(format!("../../{CONTROLLER}"), sys.join("class/nvme/nvme0")).unwrap();
        }
        self.fit_nvme("S1");
        self
    }

    /// Puts another sound drive in its place.
    pub fn fit_nvme(&self, serial: &str) {
        for sys in ["with-gpu", "without-gpu"] {
            self.tree.write(format!("{sys}/{CONTROLLER}/serial"), serial);
        }
        let mut identify = format!("\0\0\0\0{serial:20}{:40}{:8}", "SSD", "1.0").into_bytes();
        identify.resize(4096, 0);
        self.dump("nvme-identify.bin", &identify);
        self.set_nvme_read_only(false);
    }

    pub fn set_nvme_read_only(&self, is_read_only: bool) {
        let [kelvin_low, kelvin_high] = 313_u16.to_le_bytes();
        let warning = if is_read_only { READ_ONLY_BIT } else { 0 };
        let mut health = vec![warning, kelvin_low, kelvin_high, 100, 10, 3];
        health.resize(512, 0);
        self.dump("nvme-smart-log.bin", &health);
    }

    fn dump(&self, name: &str, page: &[u8]) {
        let (folder, draft) =
            (self.root().join("run/nodewell/smart/nvme0"), self.root().join("draft"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(&draft, page).unwrap();
        fs::rename(draft, folder.join(name)).unwrap();
    }
}

/// A script that uses so much CPU time, however busy the machine is.
pub fn burn(seconds: u32) -> String {
    let read = format!("read -r {}user system _ </proc/self/stat", "_ ".repeat(13));
    format!("(until {read} && test $((user + system)) -ge {seconds}00; do :; done)")
}

#[track_caller]
pub fn assert_within_a_tenth(what: &str, found: &Value, known: f64) {
    let found = found.as_f64().unwrap_or_else(|| panic!("{what} was not measured"));
    println!("{what}: {found} for {known}, {:+.1}%", (found / known - 1.0) * 100.0);
    assert!((found - known).abs() <= known / 10.0, "{what} is {found}, not {known}");
}
