//! What pages read from.

use std::sync::Arc;

use nodewell_ci::Ci;
use nodewell_fleet::Fleet;

#[derive(Clone)]
pub struct Sources {
    pub fleet: Fleet,
    pub ci: Arc<Ci>,
}
