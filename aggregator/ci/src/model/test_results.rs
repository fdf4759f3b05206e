//! The tests of one attempt. They are stored as JSON, so these names are a stored format.

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Test {
    pub suite: String,
    pub name: String,
    pub status: TestStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The test failed, and passed when the test runner retried it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_flaked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    #[default]
    Passed,
    Failed,
    Skipped,
}

/// What a test's history says of one failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub label: Label,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    New,
    Base,
    Flaky,
    Node,
    Hardware,
    Unknown,
}

/// All that a page needs, so that its cost does not grow with the number of tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestSummary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// One message for each report that was not read, with the reason.
    pub problems: Vec<String>,
    /// The first tests that failed.
    pub failures: Vec<Test>,
    /// The first tests that passed only on a retry.
    pub flakes: Vec<Test>,
    pub slowest: Vec<Test>,
}

/// A hash of a test's suite and name, which identifies it in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(pub [u8; 8]);

/// A test that has passed and failed on the same code.
pub struct FlakyTest {
    /// `WORKFLOW`, or `WORKFLOW/CELL`.
    pub workflow: String,
    pub test: Test,
    pub flakes: usize,
    /// How many attempts ran it.
    pub attempts: usize,
    /// The run and attempt of the newest flake.
    pub last: (super::ids::RunId, u32),
}

impl Test {
    pub(crate) fn id(&self) -> TestId {
        let hash = digest(&SHA256, format!("{}\0{}", self.suite, self.name).as_bytes());
        TestId(hash.as_ref().as_chunks().0[0])
    }
}

impl TestSummary {
    const MAX_LISTED: usize = 100;
    const MAX_SLOWEST: usize = 10;

    pub(crate) fn of(tests: &[Test], problems: Vec<String>) -> Self {
        let with = |status| tests.iter().filter(move |test| test.status == status);
        let bare = |test: &Test| Test { message: None, diagnosis: None, ..test.clone() };
        // What this commit broke comes before what was broken anyway.
        let mut failures: Vec<_> = with(TestStatus::Failed).collect();
        failures
            .sort_by_key(|test| test.diagnosis.as_ref().is_none_or(|it| it.label != Label::New));
        let ran = tests.iter().filter(|test| test.status != TestStatus::Skipped);
        let mut timed: Vec<_> = ran.filter_map(|it| Some((it.seconds?, it))).collect();
        timed.sort_by(|one, other| other.0.total_cmp(&one.0));
        Self {
            passed: with(TestStatus::Passed).count(),
            failed: failures.len(),
            skipped: with(TestStatus::Skipped).count(),
            problems,
            failures: failures.into_iter().take(Self::MAX_LISTED).cloned().collect(),
            flakes: tests
                .iter()
                .filter(|it| it.has_flaked)
                .take(Self::MAX_LISTED)
                .map(bare)
                .collect(),
            slowest: timed.iter().take(Self::MAX_SLOWEST).map(|(_, test)| bare(test)).collect(),
        }
    }
}
