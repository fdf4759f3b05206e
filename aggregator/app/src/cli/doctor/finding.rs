//! What one check of `doctor` found.

use std::fmt::Display;

use nodewell_proto::Grade;
use serde::Serialize;

#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub grade: Grade,
    pub summary: String,
    /// Empty when there is nothing to do.
    pub advice: String,
}

/// What is being checked. It makes the findings.
#[derive(Clone, Copy)]
pub struct Topic(pub &'static str);

impl Topic {
    fn finding(self, grade: Grade, summary: impl Display, advice: impl Display) -> Finding {
        Finding {
            topic: self.0,
            grade,
            summary: format!("{summary:#}"),
            advice: advice.to_string(),
        }
    }

    pub fn pass(self, summary: impl Display) -> Finding {
        self.finding(Grade::Pass, summary, "")
    }

    pub fn skip(self, summary: impl Display) -> Finding {
        self.finding(Grade::Skip, summary, "")
    }

    pub fn warn(self, summary: impl Display, advice: impl Display) -> Finding {
        self.finding(Grade::Warn, summary, advice)
    }

    pub fn fail(self, summary: impl Display, advice: impl Display) -> Finding {
        self.finding(Grade::Fail, summary, advice)
    }
}
