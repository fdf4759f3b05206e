//! The history of one workflow's tests, attempt by attempt.

use std::sync::Arc;

use nodewell_git::Sha;

use crate::model::ids::{RefName, RunId};
use crate::model::test_results::{Test, TestId, TestStatus};

/// What was tested, and where.
#[derive(Clone, Debug)]
pub struct AttemptContext {
    pub run: RunId,
    pub attempt: u32,
    /// The number of its pipeline.
    pub number: u64,
    pub full_ref: RefName,
    pub sha: Sha,
    pub node: String,
    /// The node's architecture, and the models of its CPU and its GPUs.
    pub hardware: Vec<String>,
}

#[derive(Clone)]
pub struct TestedAttempt {
    pub context: AttemptContext,
    /// Most attempts run the same tests, so they share one set.
    pub ran: Arc<TestIds>,
    pub failed: TestIds,
    /// The tests that failed, and then passed within the attempt.
    pub flaked: TestIds,
}

/// The ids are sorted, for binary search.
#[derive(Clone, Default)]
pub struct TestIds(Vec<[u8; 8]>);

/// One execution of one test.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a> {
    pub context: &'a AttemptContext,
    pub passed: bool,
}

impl TestIds {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.to_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    pub(super) fn has(&self, id: TestId) -> bool {
        self.0.binary_search(&id.0).is_ok()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = TestId> {
        self.0.iter().copied().map(TestId)
    }
}

impl FromIterator<TestId> for TestIds {
    fn from_iter<T: IntoIterator<Item = TestId>>(ids: T) -> Self {
        let mut ids: Vec<_> = ids.into_iter().map(|id| id.0).collect();
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }
}

impl TestedAttempt {
    pub fn new(context: AttemptContext, tests: &[Test]) -> Self {
        let ids = |is_it: fn(&&Test) -> bool| tests.iter().filter(is_it).map(Test::id).collect();
        Self {
            context,
            ran: Arc::new(ids(|test| test.status != TestStatus::Skipped)),
            failed: ids(|test| test.status == TestStatus::Failed),
            flaked: ids(|test| test.has_flaked),
        }
    }
}

/// The executions of one test, in the order of `history`.
pub(super) fn outcomes(history: &[TestedAttempt], id: TestId) -> Vec<Outcome<'_>> {
    let mut outcomes = Vec::new();
    for attempt in history.iter().filter(|attempt| attempt.ran.has(id)) {
        let context = &attempt.context;
        outcomes.extend(attempt.flaked.has(id).then_some(Outcome { context, passed: false }));
        outcomes.push(Outcome { context, passed: !attempt.failed.has(id) });
    }
    outcomes
}
