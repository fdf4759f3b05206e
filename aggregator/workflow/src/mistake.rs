//! What is wrong with a file, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mistake {
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub file: String,
    pub line: usize,
}

impl Place {
    pub fn error(&self, message: impl fmt::Display) -> Mistake {
        self.mistake(Severity::Error, message)
    }

    pub fn mistake(&self, severity: Severity, message: impl fmt::Display) -> Mistake {
        let message = message.to_string();
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let message = message.replace(char::is_control, " ");
        Mistake { file: self.file.clone(), line: self.line, severity, message }
    }
}

impl Mistake {
    pub fn as_reason(&self) -> String {
        format!("{}:{}: {}", self.file, self.line, self.message)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}: {}", self.file, self.line, self.severity, self.message)
    }
}
