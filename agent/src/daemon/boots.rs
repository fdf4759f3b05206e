//! Detects an unclean reboot: one before which the daemon was never stopped.

use nodewell_collector::boot_id;
use nodewell_proto::Boots;
use serde::{Deserialize, Serialize};

use super::state_dir::StateDir;
use crate::monitor::{Monitor, unix_seconds};

const FILE: &str = "boots.json";
const VERSION: u32 = 1;
const MAX_KEPT: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    version: u32,
    /// The id of the boot in which a daemon is running. A clean stop empties it.
    running_in: String,
    unclean_at_unix: Vec<i64>,
}

/// Dropping this records a clean stop.
pub(super) struct BootMarker {
    state_dir: StateDir,
    record: Record,
}

impl BootMarker {
    /// Records the current boot, and tells the monitor how earlier boots ended.
    pub fn set(state_dir: StateDir, monitor: &mut Monitor) -> Self {
        let (boot_id, now_unix) = (boot_id(monitor.root()), unix_seconds(monitor.root()) as i64);
        let stored = state_dir
            .read(FILE)
            .ok()
            .flatten()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut record = stored.filter(|it: &Record| it.version == VERSION).unwrap_or_default();
        if !boot_id.is_empty() && !record.running_in.is_empty() && record.running_in != boot_id {
            record.unclean_at_unix.push(now_unix);
            record.unclean_at_unix.drain(..record.unclean_at_unix.len().saturating_sub(MAX_KEPT));
        }
        monitor.set_boots(Boots { unclean_at_unix: record.unclean_at_unix.clone(), unread: None });
        let marker =
            Self { state_dir, record: Record { version: VERSION, running_in: boot_id, ..record } };
        marker.save();
        marker
    }

    /// Returns whether the record was written.
    fn save(&self) -> bool {
        let json = serde_json::to_vec(&self.record).expect("numbers and text have a JSON form");
        self.state_dir.replace(FILE, &json).inspect_err(|error| tracing::warn!("{error:#}")).is_ok()
    }
}

impl Drop for BootMarker {
    fn drop(&mut self) {
        self.record.running_in.clear();
        // On a full disk, a mark that stays would make the next reboot look like a crash.
        if !self.save() {
            _ = std::fs::remove_file(self.state_dir.path_of(FILE));
        }
    }
}
