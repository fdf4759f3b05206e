//! The tables of the config file.

use std::path::Path;

use nodewell_ci::PlacementPolicy;
use nodewell_runner::executor::Sizes;
use nodewell_runner::executor::kubernetes::{Egress, PodSettings};
use serde::Deserialize;

use super::repos::RepoTable;

/// The settings that have no flag.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tables {
    pub repo: Vec<RepoTable>,
    pub pod: PodSettings,
    pub sizes: Sizes,
    pub egress: Egress,
    pub placement: PlacementPolicy,
    pub fleet: nodewell_fleet::Settings,
    pub alerts: nodewell_fleet::AlertSettings,
}

impl Tables {
    pub const KEYS: &[&str] = &["repo", "pod", "sizes", "egress", "placement", "fleet", "alerts"];

    pub fn resolve_paths(&mut self, folder: &Path) {
        self.repo.iter_mut().for_each(|repo| repo.resolve_paths(folder));
        self.fleet.resolve_paths(folder);
        self.alerts.resolve_paths(folder);
    }
}
