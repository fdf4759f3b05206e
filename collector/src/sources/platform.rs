//! The dump that `platform-dump` makes of the BMC's log and of pstore.

use nodewell_proto::Platform;

use crate::dump;
use crate::probe::{Pace, Probe};

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::new("platform", Pace::Steady, Platform::default(), |root| match dump::load(root) {
        Ok(loaded) => loaded.map(|loaded| Platform { stale: loaded.is_stale, ..loaded.data }),
        Err(why) => Some(Platform { unread: Some(why), ..Platform::default() }),
    })]
}
