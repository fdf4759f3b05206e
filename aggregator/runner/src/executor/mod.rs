//! Where steps run. An executor makes a sandbox and starts shells in it; all else is common code.

pub mod docker;
pub mod kubernetes;
pub mod shell;

mod container;
mod docker_gpus;
mod placement;
mod sizes;

use std::fmt;
use std::pin::Pin;
use std::time::Duration;

use async_trait::async_trait;
use nodewell_workflow::Workflow;
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use self::container::FIRST_SCRIPT;
pub use self::placement::{Obstacle, Placement};
pub use self::sizes::{Size, Sizes};
use crate::attempt::{Observer, Subject};
use crate::{Fault, Log};

/// The folder beside the workspace that holds step scripts, outputs and artifacts.
pub(crate) const SCRATCH: &str = "nodewell";

#[async_trait]
pub trait Executor: Send + Sync {
    /// It may be dropped at any point. Either way the caller calls [`Self::remove`].
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault>;

    /// Removes all that exists of a sandbox, in whatever phase it is.
    async fn remove(&self, id: &SandboxId) -> Result<(), Fault>;

    /// The sandboxes of this aggregator, and of no other. An error means that no run can start.
    async fn list(&self) -> Result<Vec<SandboxId>, Fault>;

    /// Otherwise its one node is the aggregator's host.
    fn is_cluster(&self) -> bool {
        false
    }

    /// When the credential in use stops working, if it says.
    async fn credential_expiry(&self) -> Option<jiff::Timestamp> {
        None
    }
}

pub type Input = Pin<Box<dyn AsyncWrite + Send>>;
pub type Output = Pin<Box<dyn AsyncRead + Send>>;

#[async_trait]
pub trait Sandbox: Send + Sync {
    fn place(&self) -> &Place;

    /// Starts an `sh` that reads its stdin. An error with no fault is for [`Self::explain_break`].
    async fn shell(&self) -> Result<(Input, Output), Option<Fault>>;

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

pub struct Place {
    /// The folder that holds the workspace, with no `/` at its end.
    pub(crate) root: String,
    pub(crate) workspace_name: &'static str,
    pub(crate) is_container: bool,
    /// `None` for the aggregator's own host.
    pub(crate) node: Option<String>,
}

impl Place {
    pub(crate) fn workspace(&self) -> String {
        format!("{}/{}", self.root, self.workspace_name)
    }

    pub(crate) fn scratch(&self, name: &str) -> String {
        format!("{}/{SCRATCH}/{name}", self.root)
    }
}

/// Generated, so that it is fit for any name or label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SandboxId(String);

impl SandboxId {
    pub fn generate() -> Self {
        Self(format!("nodewell-{}", nodewell_base::random_id(12)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SandboxId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct SandboxPlan<'a> {
    pub id: &'a SandboxId,
    pub subject: &'a Subject,
    pub workflow: &'a Workflow,
    pub default_image: Option<&'a str>,
    pub start_timeout: Duration,
    /// No attempt needs its sandbox for longer.
    pub lifetime: Duration,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
}

impl SandboxPlan<'_> {
    fn image(&self) -> Result<&str, Fault> {
        self.workflow.image.as_deref().or(self.default_image).ok_or_else(|| {
            Fault::code("the workflow names no `image`, and the operator set no --default-image")
        })
    }

    fn waiting(&self, reason: &str) {
        self.log.note(format_args!("waiting: {reason}"));
        self.observer.waiting(reason);
    }

    pub(crate) fn missing_program(&self, is_container: bool, program: &str) -> Fault {
        match self.image() {
            Ok(image) if is_container => {
                Fault::code(format!("the image {image} has no `{program}`; it needs sh and tar"))
            }
            _ => Fault::infrastructure(format!("this host has no `{program}` on its PATH")),
        }
    }
}
