//! What every executor and its sandboxes can do.

use std::pin::Pin;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use super::isolation::Isolation;
use super::plan::SandboxPlan;
use crate::fault::Fault;
use crate::spec::SandboxId;

pub const WORKSPACE: &str = "workspace";
/// The folder beside the workspace that holds step scripts, outputs and artifacts.
pub const SCRATCH: &str = "nodewell";

#[async_trait]
pub trait Executor: Send + Sync {
    /// Makes a sandbox. The future may be dropped at any point. Either way the caller calls
    /// [`Self::remove`].
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault>;

    /// Removes all that exists of a sandbox, in whatever phase it is.
    async fn remove(&self, id: &SandboxId) -> Result<(), Fault>;

    /// The sandboxes of this aggregator, and of no other. An error means that no run can start.
    async fn list(&self) -> Result<Vec<SandboxId>, Fault>;

    /// If `false`, the only node is the aggregator's host.
    fn is_cluster(&self) -> bool {
        false
    }

    /// Starts to check [`Self::isolation`] in the background, for as long as the executor lives.
    fn watch_isolation(&self, _default_image: Option<&str>) {}

    /// The result of the latest isolation check. This never waits.
    fn isolation(&self) -> Isolation {
        Isolation::NoPolicy
    }

    /// When the credential in use stops working, if that is known.
    async fn credential_expiry(&self) -> Option<jiff::Timestamp> {
        None
    }
}

pub type Input = Pin<Box<dyn AsyncWrite + Send>>;
pub type Output = Pin<Box<dyn AsyncRead + Send>>;

#[async_trait]
pub trait Sandbox: Send + Sync {
    fn paths(&self) -> &SandboxPaths;

    /// The node's name, or `None` for the aggregator's own host.
    fn node(&self) -> Option<&str> {
        None
    }

    /// How many parts its transfer helper may move at once, if it has one.
    fn helper_parallel_parts(&self) -> Option<usize> {
        None
    }

    /// Starts an `sh` that reads its stdin.
    async fn shell(&self) -> Result<(Input, Output), Stopped>;

    /// Why a shell's stream ended.
    async fn explain_break(&self) -> Fault;

    /// Why a shell does not answer, unless the sandbox seems to be only slow.
    async fn explain_silence(&self) -> Option<Fault> {
        None
    }

    /// Returns when the sandbox is known to be gone.
    async fn lost(&self) -> Fault {
        std::future::pending().await
    }
}

pub struct SandboxPaths {
    /// The folder that holds the workspace, with no `/` at its end.
    pub(crate) root: String,
    pub(crate) workspace_name: String,
    pub(crate) is_container: bool,
}

impl SandboxPaths {
    pub(crate) fn workspace(&self) -> String {
        format!("{}/{}", self.root, self.workspace_name)
    }

    pub(crate) fn scratch(&self, name: &str) -> String {
        format!("{}/{SCRATCH}/{name}", self.root)
    }
}

/// Why work in a sandbox cannot go on.
pub enum Stopped {
    /// A stream ended with no exit status in it. [`Sandbox::explain_break`] may know why.
    Broken,
    Fault(Fault),
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
