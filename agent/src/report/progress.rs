//! Shows on stderr how far a watch is.

use std::io::{self, IsTerminal};
use std::time::Duration;

use nodewell_proto::Verdict;

use super::words::clock;

/// A log gets a line this often, and whenever the grade changes.
const LOG_EVERY: Duration = Duration::from_secs(60);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Progress {
    duration: Duration,
    logged: Option<(Duration, Verdict)>,
}

impl Progress {
    pub fn new(duration: Duration) -> Self {
        Self { duration, logged: None }
    }

    pub fn show(&mut self, elapsed: Duration, verdict: Verdict) {
        let elapsed = elapsed.min(self.duration);
        let percent = 100.0 * elapsed.div_duration_f64(self.duration);
        let line = format!(
            "watched {} of {} ({percent:.0}%); so far: {verdict}",
            clock(elapsed),
            clock(self.duration)
        );
        if io::stderr().is_terminal() {
            eprint!("{CLEAR_LINE}{line}");
        } else if self
            .logged
            .is_none_or(|(at, logged)| logged != verdict || elapsed - at >= LOG_EVERY)
        {
            self.logged = Some((elapsed, verdict));
            eprintln!("{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if io::stderr().is_terminal() {
            eprint!("{CLEAR_LINE}");
        }
    }
}
