//! Messages to systemd. Outside a unit they go nowhere.

use std::time::Duration;

pub use sd_notify::NotifyState;

pub fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}

/// The unit's `WatchdogSec`, if it has one.
pub fn watchdog_timeout() -> Option<Duration> {
    sd_notify::watchdog_enabled()
}
