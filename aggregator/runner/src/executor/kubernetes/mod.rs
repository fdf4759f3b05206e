//! Steps in a pod of a Kubernetes Job, reached over exec.

mod affinity;
mod cluster;
mod error;
mod exec;
mod executor;
mod helper;
mod isolation_check;
mod job;
mod network_policy;
mod pod;
mod pod_state;
mod probe;
mod quantity;
mod quota;
mod removal;
mod resources;
mod rights;
pub mod scoped;
mod settings;
#[cfg(test)]
mod stand_in;
mod start;
mod watch;

pub use self::cluster::{Cluster, ClusterChoice};
pub use self::executor::KubernetesExecutor;
pub use self::network_policy::Egress;
pub use self::settings::PodSettings;
