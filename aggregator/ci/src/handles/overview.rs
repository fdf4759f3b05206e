//! A repository as a whole: its branches, its durations and its tests.

use std::cmp::Reverse;

use crate::decide::test_history;
use crate::error::Result;
use crate::model::ids::{RefName, RepoName};
use crate::model::run::Run;
use crate::model::test_results::{FlakyTest, Test};
use crate::store::{Database, Store};

/// These bound the cost of one page.
const MAX_WORKFLOWS: usize = 20;
const MAX_ATTEMPTS: usize = 300;
const MAX_TESTS: usize = 10;

#[derive(Clone)]
pub struct Overview {
    pub(crate) db: Database,
}

#[derive(Default)]
pub struct TestOverview {
    pub flakiest: Vec<FlakyTest>,
    /// The slowest tests, each with its workflow, from that workflow's newest run on the default
    /// branch.
    pub slowest: Vec<(String, Test)>,
}

impl Overview {
    pub fn default_branch(&self, repo: &RepoName) -> Result<Option<RefName>> {
        self.db.read(|store| store.default_branch(repo))
    }

    /// The default branch, and then the most recently pushed ones.
    pub fn branches(&self, repo: &RepoName, limit: usize) -> Result<Vec<RefName>> {
        self.db.read(|store| store.active_branches(repo, limit))
    }

    /// The runs of the branch's latest pushes, the newest push first.
    pub fn pushed_runs(
        &self,
        repo: &RepoName,
        branch: &RefName,
        pushes: usize,
    ) -> Result<Vec<Run>> {
        self.db.read(|store| store.pushed_runs(repo, branch, pushes))
    }

    /// This call blocks.
    pub fn tests(&self, repo: &RepoName) -> Result<TestOverview> {
        let mut all = TestOverview::default();
        self.db.read(|store| {
            let workflows = store.tested_workflows(repo, MAX_WORKFLOWS)?;
            workflows.iter().try_for_each(|workflow| add_tests(store, repo, workflow, &mut all))
        })?;
        all.flakiest.sort_by_key(|it| Reverse(it.flakes * 1_000_000 / it.attempts));
        all.flakiest.truncate(MAX_TESTS);
        let seconds = |(_, test): &(String, Test)| test.seconds.unwrap_or_default();
        all.slowest.sort_by(|one, other| seconds(other).total_cmp(&seconds(one)));
        all.slowest.truncate(MAX_TESTS);
        Ok(all)
    }
}

fn add_tests(store: &Store, repo: &RepoName, workflow: &str, all: &mut TestOverview) -> Result<()> {
    let trunk = store.default_branch(repo)?;
    let history = store.test_history((repo, workflow), None, MAX_ATTEMPTS)?;
    let on_trunk = history.iter().rfind(|it| Some(&it.context.full_ref) == trunk.as_ref());
    if let Some(newest) = on_trunk.or(history.last()).map(|it| &it.context) {
        let slowest = store.test_summary(&newest.run, newest.attempt)?.unwrap_or_default().slowest;
        all.slowest.extend(slowest.into_iter().map(|test| (workflow.to_owned(), test)));
    }
    let mut flaky = test_history::flakiest(&history, trunk.as_ref());
    flaky.sort_by_key(|(_, flakes)| Reverse(flakes.all().count()));
    for (id, flakes) in flaky.into_iter().take(MAX_TESTS) {
        let Some(last) = flakes.all().max_by_key(|it| it.number) else { continue };
        // The history has only ids, so the name comes from the summary of the attempt that failed.
        let summary = store.test_summary(&last.run, last.attempt)?.unwrap_or_default();
        let test = summary.failures.into_iter().chain(summary.flakes).find(|test| test.id() == id);
        all.flakiest.extend(test.map(|test| FlakyTest {
            workflow: workflow.to_owned(),
            test,
            flakes: flakes.all().count(),
            attempts: flakes.attempts,
            last: (last.run.clone(), last.attempt),
        }));
    }
    Ok(())
}
