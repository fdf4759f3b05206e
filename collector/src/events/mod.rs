//! Notifications from the kernel, so that a change is noticed before the next poll.

mod stalls;
mod uevents;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub use self::stalls::StallTrigger;
use self::stalls::Stalls;
use self::uevents::Uevents;
use crate::{KernelLogReader, Root};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A device came, went or changed.
    Hardware,
    /// A stall began, or its average has reached a trigger's level.
    Stall,
    /// The kernel has logged a fault, or the end of one.
    Logged,
    /// The descriptor that the caller passed to `wait` is readable.
    Caller,
}

/// The subscriptions. Polling covers any that the kernel refuses.
pub struct Events {
    uevents: Option<Uevents>,
    stalls: Stalls,
    log: KernelLogReader,
}

impl Events {
    pub fn listen(root: &Root, triggers: &[StallTrigger], log: KernelLogReader) -> Self {
        let refused = |error: &_| tracing::info!(%error, "no uevents; devices are polled");
        Self {
            uevents: root
                .has_kernel_sys()
                .then(|| Uevents::listen().inspect_err(refused).ok())
                .flatten(),
            stalls: Stalls::listen(root, triggers),
            log,
        }
    }

    pub fn set_triggers(&mut self, triggers: &[StallTrigger]) {
        self.stalls = Stalls::listen(&self.stalls.root, triggers);
    }

    /// Waits for an event. Returns None if there is none by `until`.
    pub fn wait(&mut self, caller: BorrowedFd, until: Instant) -> Option<Event> {
        loop {
            let mut fds =
                Vec::from([caller, self.log.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
            fds.extend(
                self.uevents.iter().map(|socket| PollFd::new(socket.as_fd(), PollFlags::POLLIN)),
            );
            let first_trigger = fds.len();
            fds.extend(self.stalls.fds().map(|fd| PollFd::new(fd, PollFlags::POLLPRI)));
            let left = until.saturating_duration_since(Instant::now()).min(self.stalls.max_wait());
            // Rounded up, or the last millisecond would be spent spinning.
            let timeout = PollTimeout::try_from(left + Duration::from_nanos(999_999));
            // `poll` can fail only by being interrupted, and then no descriptor is ready.
            _ = poll(&mut fds, timeout.unwrap_or(PollTimeout::MAX));

            let ready: Vec<_> =
                fds.iter().map(|fd| fd.revents().unwrap_or(PollFlags::empty())).collect();
            let has_stall_news = self.stalls.has_news(&ready[first_trigger..]);
            if !ready[0].is_empty() {
                return Some(Event::Caller);
            }
            if self.uevents.as_ref().is_some_and(|socket| !ready[2].is_empty() && socket.drain()) {
                return Some(Event::Hardware);
            }
            if !ready[1].is_empty() && self.log.has_news(Duration::ZERO) {
                return Some(Event::Logged);
            }
            if has_stall_news {
                return Some(Event::Stall);
            }
            if Instant::now() >= until {
                return None;
            }
        }
    }
}
