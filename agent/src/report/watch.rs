//! `report --for`: samples for a time, and shows how far it is.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Context;
use nodewell_proto::{Facts, Verdict};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use super::Watch;
use crate::monitor::{Monitor, Sample};

/// A log gets a line this often, and whenever the grade changes.
const LOG_EVERY: Duration = Duration::from_secs(60);

pub(super) fn interval_for(duration: Duration) -> Duration {
    (duration / 20).clamp(Duration::from_millis(100), Duration::from_secs(5))
}

/// `add` takes each sample, and gives back its facts with the verdict so far.
pub(super) fn watch(
    mut monitor: Monitor,
    duration: Duration,
    mut add: impl FnMut(Sample) -> anyhow::Result<(Facts, Verdict)>,
) -> anyhow::Result<(Facts, Watch)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start watching")?.block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut progress = Progress { started: Instant::now(), duration, logged: None };
        let (_, verdict) = add(monitor.next().await)?;
        progress.show(verdict);
        let mut samples = 1;
        let interrupted = loop {
            tokio::select! {
                sample = monitor.next() => progress.show(add(sample)?.1),
                () = sleep_until(progress.started + duration) => break false,
                _ = interrupt.recv() => break true,
                _ = terminate.recv() => break true,
            }
            samples += 1;
        };
        let (facts, _) = add(monitor.finish())?;
        let seconds = progress.started.elapsed().as_secs();
        Ok((facts, Watch { seconds, samples: samples + 1, interrupted, peaks: Vec::new() }))
    })
}

struct Progress {
    started: Instant,
    duration: Duration,
    logged: Option<(Instant, Verdict)>,
}

const CLEAR_LINE: &str = "\r\x1b[K";

impl Progress {
    fn show(&mut self, verdict: Verdict) {
        let elapsed = self.started.elapsed().min(self.duration);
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
            .is_none_or(|(at, logged)| logged != verdict || at.elapsed() >= LOG_EVERY)
        {
            self.logged = Some((Instant::now(), verdict));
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

pub(super) fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
