//! Counts the git processes that a command starts.

use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

pub struct GitTrace(NamedTempFile);

impl GitTrace {
    pub fn of(command: &mut Command) -> Self {
        let file = NamedTempFile::new().unwrap();
        command.env("GIT_TRACE2_EVENT", file.path());
        Self(file)
    }

    /// So far. Those that git starts itself are left out: their ids begin with their parent's.
    pub fn processes(&self) -> usize {
        let trace = std::fs::read_to_string(self.0.path()).unwrap();
        let events = trace.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|it| it["event"] == "start" && !it["sid"].to_string().contains('/')).count()
    }
}
