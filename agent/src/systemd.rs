//! Messages to systemd. Outside a unit they go nowhere.

pub use sd_notify::NotifyState;

pub fn tell(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}
