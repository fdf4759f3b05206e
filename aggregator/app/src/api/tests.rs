//! The messages about the tests of a run.

use serde::{Deserialize, Serialize};
use strum::AsRefStr;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Test {
    pub suite: String,
    pub name: String,
    pub status: TestStatus,
    pub message: Option<String>,
    pub seconds: Option<f64>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// What the test's history says of a failure.
    pub label: Option<Label>,
    /// Why the test has its `label`.
    pub evidence: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "TestLabel"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Label {
    New,
    Base,
    Flaky,
    Node,
    Hardware,
    Unknown,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tests {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Each problem names a report that was not read, and says why.
    pub problems: Vec<String>,
    pub tests: Vec<Test>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TestFilter {
    /// The number of an attempt. The default is the last.
    pub attempt: Option<u32>,
    pub status: Option<TestStatus>,
}

impl Label {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::New => "new in this commit",
            Self::Base => "failing on the base too",
            Self::Flaky => "flaky everywhere",
            Self::Node => "only on this node",
            Self::Hardware => "only on this hardware",
            Self::Unknown => "too early to tell",
        }
    }
}

impl Test {
    /// `FILE:LINE`, or `FILE`.
    pub fn place(&self) -> Option<String> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.file.as_ref().map(|file| format!("{file}{line}"))
    }
}
