//! PSI triggers.
//!
//! A minute's average can reach a level only while the last seconds are above it, which is when a
//! trigger at that level fires. On a busy host it fires all day, so each firing only prompts a
//! cheap read of the average. An event is raised when a stall starts or the average crosses the
//! level.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use nix::poll::PollFlags;
use nodewell_proto::Resource;

use crate::Root;
use crate::sources::pressure;

/// The shortest window that the kernel allows an unprivileged process.
const WINDOW: Duration = Duration::from_secs(2);
/// The kernel updates the averages on its own timer, so they are polled for a while after a firing.
const FOLLOW_FOR: Duration = Duration::from_secs(3);
const FOLLOW_EVERY: Duration = Duration::from_millis(500);
/// A firing after this much quiet starts a new stall.
const QUIET: Duration = Duration::from_secs(30);

/// A share of time spent stalled that the listener wants to hear of.
#[derive(Clone, Copy, Debug)]
pub struct StallTrigger {
    pub resource: Resource,
    /// Counts the time in which all tasks were stalled, rather than some.
    pub full: bool,
    pub percent: f64,
}

pub(super) struct Stalls {
    pub root: Root,
    armed: Vec<Armed>,
}

struct Armed {
    trigger: StallTrigger,
    file: File,
    fired_at: Option<Instant>,
    is_reached: bool,
}

impl Stalls {
    pub fn listen(root: &Root, triggers: &[StallTrigger]) -> Self {
        // Writing to a plain file that stands for /proc would damage it.
        let triggers = triggers.iter().filter(|_| root.has_kernel_proc());
        let armed = triggers.map(|trigger| arm(root, *trigger)).collect::<io::Result<_>>();
        let refused = |error: &_| tracing::info!(%error, "no PSI triggers; pressure is polled");
        Self { root: root.clone(), armed: armed.inspect_err(refused).unwrap_or_default() }
    }

    pub fn fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.armed.iter().map(|armed| armed.file.as_fd())
    }

    pub fn max_wait(&self) -> Duration {
        let is_following = self.armed.iter().any(|armed| armed.fired_within(FOLLOW_FOR));
        if is_following { FOLLOW_EVERY } else { Duration::MAX }
    }

    /// Whether to raise an event. `ready` holds the result of `poll` for each of `fds`.
    pub fn has_news(&mut self, ready: &[PollFlags]) -> bool {
        if ready.iter().any(|flags| flags.contains(PollFlags::POLLERR)) {
            self.armed.clear();
        }
        let mut has_news = false;
        for (armed, flags) in self.armed.iter_mut().zip(ready) {
            if !flags.is_empty() {
                has_news |= !armed.fired_within(QUIET);
                armed.fired_at = Some(Instant::now());
            }
            if armed.fired_within(FOLLOW_FOR) {
                let pressure = pressure::read(&self.root, armed.trigger.resource);
                let stall = if armed.trigger.full { pressure.full } else { pressure.some };
                let is_reached = stall.is_some_and(|stall| stall.avg60 >= armed.trigger.percent);
                has_news |= is_reached && !armed.is_reached;
                armed.is_reached = is_reached;
            }
        }
        has_news
    }
}

impl Armed {
    fn fired_within(&self, time: Duration) -> bool {
        self.fired_at.is_some_and(|at| at.elapsed() < time)
    }
}

fn arm(root: &Root, trigger: StallTrigger) -> io::Result<Armed> {
    let mut file = root.open_file(pressure::path(trigger.resource), OFlag::O_RDWR)?;
    let stall = WINDOW.mul_f64(trigger.percent.clamp(1.0, 99.0) / 100.0);
    let kind = if trigger.full { "full" } else { "some" };
    // The kernel drops the last byte, so the NUL must be there.
    file.write_all(format!("{kind} {} {}\0", stall.as_micros(), WINDOW.as_micros()).as_bytes())?;
    Ok(Armed { trigger, file, fired_at: None, is_reached: false })
}
