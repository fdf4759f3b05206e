//! The containers of runs: found by their control groups, and measured by them.
//!
//! `tree` finds every container, `marks` tells those of runs from the rest, and `counters` reads
//! them. No runtime is asked, and a container that is not a run's is looked at only while it is
//! new.

mod counters;
mod marks;
mod names;
mod tree;
mod xids;

use nodewell_proto::{DeviceClass, Workload};

use self::counters::{Layout, Meter};
use self::tree::{Container, Tree};
pub(crate) use self::xids::{XidAttribution, container_of};
use crate::probe::{Pace, Probe};

/// No node holds this many. Any program can claim to be a run, and this bounds what that costs.
const MAX_CONTAINERS: usize = 500;

pub(super) fn probes() -> Vec<Probe> {
    let mut found = None;
    vec![Probe::listing(DeviceClass::Workload, String::new(), Pace::Live, move |root| {
        if found.is_none() {
            found = Layout::of(root).map(|layout| (layout, Tree::new(layout.top())));
        }
        let Some((layout, tree)) = &mut found else { return Ok(Vec::new()) };
        let containers = tree.containers_of_runs(root)?.into_iter().take(MAX_CONTAINERS);
        Ok(containers.map(|container| probe(*layout, container)).collect())
    })]
}

fn probe(layout: Layout, Container { path, id, pod_uid, sandbox, service }: Container) -> Probe {
    let subject =
        Workload { sandbox, pod_uid, container_id: id.clone(), service, ..Workload::default() };
    let mut meter = Meter::new(layout, &path, subject.clone());
    Probe::new(id, Pace::Live, subject, move |root| meter.read(root))
}
