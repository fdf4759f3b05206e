//! The repositories, and how their runs are run.

use std::sync::Arc;
use std::time::Duration;

use nodewell_forge::setup::Credentials;
use nodewell_forge::webhook::Verifier;
use nodewell_forge::{Forge, Location};
use nodewell_git::Remote;
use nodewell_runner::bucket::Bucket;
use nodewell_runner::cache::Caches;
use nodewell_runner::executor::Executor;
use nodewell_runner::secrets::Secrets;
use nodewell_runner::spec::Limits;

use super::links::RunLinks;
use super::pulls::PullSettings;
use crate::decide::placement::Policy;
use crate::model::ids::{RepoName, RunId};
use crate::model::run::Run;

#[derive(Clone, Debug)]
pub struct Repo {
    pub name: RepoName,
    pub remote: Remote,
    /// The only URLs that its submodules are fetched from.
    pub submodules: Vec<Remote>,
    pub forge: Option<Arc<dyn Forge>>,
    /// The repository's location on its forge.
    pub location: Option<Location>,
    /// The OAuth credentials with which people log in to see the repositories on that forge.
    pub login: Option<Credentials>,
    pub has_public_badge: bool,
    pub reporting: Reporting,
    pub pulls: PullSettings,
}

/// What a repository has besides its forge's API.
#[derive(Clone, Debug, Default)]
pub struct Reporting {
    pub webhook: Option<Verifier>,
    /// Only a repository with no forge has one.
    pub command: Option<ResultCommand>,
}

/// The operator's program, which is given as JSON what a forge would be told.
#[derive(Clone, Debug)]
pub struct ResultCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// Gives a run as the HTTP API does.
    pub describe: fn(Run) -> serde_json::Value,
}

impl Repo {
    pub fn new(name: String, remote: Remote) -> Self {
        Self {
            name: name.into(),
            remote,
            submodules: Vec::new(),
            forge: None,
            location: None,
            login: None,
            has_public_badge: false,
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
    pub bucket: Option<Bucket>,
}

pub struct Settings {
    pub runs: RunSettings,
    pub repos: Vec<Repo>,
    pub pulls: bool,
    /// A stranger's pull runs even where its sandbox may not contain it.
    pub trusts_pulls: bool,
    pub jobs: usize,
    pub poll: Duration,
    pub retries: u32,
    pub keep: Duration,
    pub placement: Policy,
    pub links: Option<RunLinks>,
}

impl Settings {
    pub(crate) fn repo(&self, name: &RepoName) -> Option<&Repo> {
        self.repos.iter().find(|repo| repo.name == *name)
    }

    /// Why a stranger's code may not run.
    pub(crate) fn no_isolation(&self) -> Option<String> {
        let isolation = self.runs.executor.isolation();
        (isolation.is_in_doubt() && !self.trusts_pulls)
            .then(|| format!("{isolation}, and without that a stranger's pull needs --trust-pulls"))
    }

    /// `None` unless the operator has said where people reach the aggregator.
    pub(crate) fn link(&self, run: &RunId) -> Option<String> {
        Some(self.links.as_ref()?.to(run))
    }
}
