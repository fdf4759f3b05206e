//! The tables of the config file.

use nodewell_ci::PlacementPolicy;
use nodewell_runner::bucket::StoreSettings;
use nodewell_runner::executor::SandboxSettings;
use nodewell_runner::executor::kubernetes::{Egress, PodSettings};

use super::repos::RepoTable;

/// The settings that have no flag.
pub struct Tables {
    pub repo: Vec<RepoTable>,
    pub pod: PodSettings,
    pub sandbox: SandboxSettings,
    pub egress: Egress,
    pub store: Option<StoreSettings>,
    pub placement: PlacementPolicy,
    pub fleet: nodewell_fleet::Settings,
    pub alerts: nodewell_fleet::AlertSettings,
    /// These keys of `pod`, `egress` and `sizes` are set, and only a cluster can act on them.
    pub cluster_keys: Vec<String>,
}
