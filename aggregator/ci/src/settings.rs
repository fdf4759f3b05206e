//! What the operator decides.

use std::sync::Arc;
use std::time::Duration;

use nodewell_forge::Forge;
use nodewell_git::Remote;
use nodewell_runner::cache::Caches;
use nodewell_runner::executor::Executor;
use nodewell_runner::secrets::Secrets;
use nodewell_runner::spec::Limits;

use crate::forge::{Reporting, RunLinks};
use crate::placement::Policy;
use crate::pulls::PullSettings;

#[derive(Clone, Debug)]
pub struct Repo {
    pub name: String,
    pub remote: Remote,
    /// The only URLs that its submodules are fetched from.
    pub submodules: Vec<Remote>,
    pub forge: Option<Arc<dyn Forge>>,
    pub reporting: Reporting,
    pub pulls: PullSettings,
}

impl Repo {
    pub fn new(name: String, remote: Remote) -> Self {
        Self {
            name,
            remote,
            submodules: Vec::new(),
            forge: None,
            reporting: Reporting::default(),
            pulls: PullSettings::default(),
        }
    }
}

/// What any attempt needs, in the foreground too.
#[derive(Clone)]
pub struct RunSettings {
    /// What `runners` in a workflow refers to.
    pub name: String,
    /// The node of a run that is not on a cluster.
    pub host: String,
    pub executor: Arc<dyn Executor>,
    pub default_image: Option<String>,
    pub limits: Limits,
    pub secrets: Secrets,
    pub caches: Caches,
}

pub struct Settings {
    pub runs: RunSettings,
    pub repos: Vec<Repo>,
    pub pulls: bool,
    pub jobs: usize,
    pub poll: Duration,
    pub retries: u32,
    pub keep: Duration,
    pub placement: Policy,
    pub links: Option<RunLinks>,
}

impl Settings {
    pub(crate) fn repo(&self, name: &str) -> Option<&Repo> {
        self.repos.iter().find(|repo| repo.name == name)
    }
}
