//! One file for each check, or for a few that judge one thing: its descriptor, its settings and its
//! rule.

pub(crate) mod clock;
pub(crate) mod custom;
pub(crate) mod disk;
pub(crate) mod ecc;
pub(crate) mod fan;
pub(crate) mod filesystem;
pub(crate) mod gpu;
pub(crate) mod ignore;
pub(crate) mod kernel;
pub(crate) mod memory;
pub(crate) mod multipath;
pub(crate) mod net;
pub(crate) mod pci;
pub(crate) mod power;
pub(crate) mod pressure;
pub(crate) mod raid;
pub(crate) mod rdma;
pub(crate) mod thermal;
pub(crate) mod throttle;
pub(crate) mod workload;
pub(crate) mod zfs;

use nodewell_proto::{Facts, Obstacle, Unread};

fn is_obstacle(why: Option<&Unread>, obstacle: Obstacle) -> bool {
    why.is_some_and(|why| why.obstacle() == obstacle)
}

/// Whether only pods have this block device mounted.
fn is_a_pods(facts: &Facts, device: &String) -> bool {
    facts.mounts.as_ref().is_some_and(|mounts| mounts.pod_devices.contains(device))
}

/// The parts that are not empty, with commas between them.
fn listed<const N: usize>(parts: [String; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
