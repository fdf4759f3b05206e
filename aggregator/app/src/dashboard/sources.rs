//! What pages read from.

use nodewell_fleet::Fleet;

use crate::bridge::CiBridge;

#[derive(Clone)]
pub struct Sources {
    pub fleet: Fleet,
    pub ci: CiBridge,
}
