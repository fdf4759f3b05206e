//! Gives each run the Xids that programs raised on a GPU while it was there.

use std::collections::HashMap;
use std::time::Instant;

use nodewell_proto::{Facts, KernelEventKind};

use super::names;
use crate::Root;

/// The container id that is recorded for a process outside any container.
const NO_CONTAINER: &str = "none";
/// A run may have begun this long before it was first seen.
const UNSEEN_SECONDS: u64 = 15;

/// The id of a process's container. None if the process has ended.
pub(crate) fn container_of(root: &Root, pid: u32) -> Option<String> {
    let groups = root.text(&format!("/proc/{pid}/cgroup")).ok()?;
    Some(groups.split(['/', '\n']).find_map(names::container_id).unwrap_or(NO_CONTAINER).to_owned())
}

#[derive(Default)]
pub(crate) struct XidAttribution {
    first_seen: HashMap<String, Instant>,
}

impl XidAttribution {
    pub fn attribute(&mut self, facts: &mut Facts) {
        self.first_seen.retain(|id, _| facts.workloads.iter().any(|it| it.container_id == *id));
        let Some(log) = &facts.kernel_log else { return };
        for workload in &mut facts.workloads {
            let seen =
                self.first_seen.entry(workload.container_id.clone()).or_insert_with(Instant::now);
            let began = log.now_seconds().saturating_sub(seen.elapsed().as_secs() + UNSEEN_SECONDS);
            for events in
                log.events.iter().filter(|it| it.kind() == KernelEventKind::GpuApplication)
            {
                let xids = match &events.container_id {
                    id if *id == workload.container_id => &mut workload.xids,
                    id if id.is_empty() && events.last_seconds >= began => {
                        &mut workload.nearby_xids
                    }
                    _ => continue,
                };
                if let Err(position) = xids.binary_search(&events.code) {
                    xids.insert(position, events.code);
                }
            }
        }
    }
}
