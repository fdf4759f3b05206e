//! One repository as a whole, and its place on its forge.

use nodewell_forge::Location;
use nodewell_forge::setup::Credentials;

use super::CiBridge;
use super::convert::all;
use super::scope::no_such_repo;
use crate::api::refs::full_names;
use crate::api::runs::Run;
use crate::api::tests::Test;
use crate::api::{ApiError, ApiResult};

pub struct RepoFacts {
    /// The URL, without any credential.
    pub clone_url: String,
    pub location: Option<Location>,
    pub has_public_badge: bool,
}

pub struct FlakyTest {
    pub workflow: String,
    pub test: Test,
    pub flakes: usize,
    pub attempts: usize,
    /// The run and the attempt of its newest flake.
    pub last: (String, u32),
}

pub struct RepoTests {
    pub flakiest: Vec<FlakyTest>,
    /// Each test comes with its workflow.
    pub slowest: Vec<(String, Test)>,
}

impl CiBridge {
    pub fn repo_facts(&self, name: &str) -> ApiResult<RepoFacts> {
        let found = self.handles.repos.map(|repo| {
            (*repo.name == *name && self.may_read(name)).then(|| RepoFacts {
                clone_url: repo.remote.to_string(),
                location: repo.location.clone(),
                has_public_badge: repo.has_public_badge,
            })
        });
        found.into_iter().flatten().next().ok_or_else(no_such_repo)
    }

    /// Each repository that is on a forge, whoever asks, with its OAuth application if it names
    /// one.
    pub fn on_forges(&self) -> Vec<(String, Location, Option<Credentials>)> {
        let repos = self
            .handles
            .repos
            .map(|repo| Some((repo.name.to_string(), repo.location.clone()?, repo.login.clone())));
        repos.into_iter().flatten().collect()
    }

    /// The full names of the default branch, and then of those that were pushed last.
    pub fn branches(&self, repo: &str, limit: usize) -> ApiResult<Vec<String>> {
        self.repo_facts(repo)?;
        let branches = self.handles.overview.branches(&repo.into(), limit)?;
        Ok(branches.iter().map(ToString::to_string).collect())
    }

    /// The runs of the latest pushes to a branch, or to the default one. The newest push comes
    /// first.
    pub fn pushed_runs(
        &self,
        repo: &str,
        branch: Option<&str>,
        pushes: usize,
    ) -> ApiResult<Vec<Run>> {
        self.repo_facts(repo)?;
        let (overview, repo) = (&self.handles.overview, repo.into());
        let named = branch.map(|name| full_names(name).swap_remove(0).into());
        let Some(branch) = named.or(overview.default_branch(&repo)?) else { return Ok(Vec::new()) };
        Ok(all(overview.pushed_runs(&repo, &branch, pushes)?))
    }

    pub async fn repo_tests(&self, repo: &str) -> ApiResult<RepoTests> {
        self.repo_facts(repo)?;
        let (overview, repo) = (self.handles.overview.clone(), repo.into());
        let reading = tokio::task::spawn_blocking(move || overview.tests(&repo));
        let found = reading.await.map_err(ApiError::internal)??;
        let flaky = |it: nodewell_ci::FlakyTest| FlakyTest {
            workflow: it.workflow,
            test: it.test.into(),
            flakes: it.flakes,
            attempts: it.attempts,
            last: (it.last.0.to_string(), it.last.1),
        };
        Ok(RepoTests {
            flakiest: found.flakiest.into_iter().map(flaky).collect(),
            slowest: found.slowest.into_iter().map(|(name, test)| (name, test.into())).collect(),
        })
    }
}
