//! The state of each imported ZFS pool.

use nodewell_proto::{DeviceClass, ZfsPool};

use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::clean;
use crate::unread::{Read, ReadExt, garbled};

const STATISTICS: &str = "/proc/spl/kstat/zfs";

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::listing(DeviceClass::ZfsPool, String::new(), Pace::Steady, pools)]
}

fn pools(root: &Root) -> Read<Vec<Probe>> {
    let probe = |name: String| {
        let subject = ZfsPool { name: clean(&name), ..ZfsPool::default() };
        let path = format!("{STATISTICS}/{name}/state");
        Probe::new(name, Pace::Steady, subject.clone(), move |root| {
            let mut pool = subject.clone();
            let word = |text: String| {
                Some(clean(&text)).filter(|it| !it.is_empty()).ok_or_else(|| garbled(&path))
            };
            pool.state =
                root.text(&path).and_then(word).or_note(&mut pool.unread).unwrap_or_default();
            pool
        })
    };
    let names = root.directories(STATISTICS).optional()?.unwrap_or_default();
    // `$import` stands for a pool that is being looked at.
    Ok(names.into_iter().filter(|name| !name.starts_with('$')).map(probe).collect())
}
