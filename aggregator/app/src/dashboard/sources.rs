//! What pages read from.

use nodewell_fleet::Fleet;
use tokio::sync::watch;

use crate::bridge::CiBridge;

#[derive(Clone)]
pub struct Sources {
    pub fleet: Fleet,
    pub ci: CiBridge,
    /// This is `--public-url`, or else the listener's own address.
    pub dashboard_url: watch::Receiver<String>,
}
