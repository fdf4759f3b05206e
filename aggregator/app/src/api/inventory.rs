//! The fleet's GPUs and disks in total, and the drives to replace next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use nodewell_fleet::{DiskSummary, NodeSummary};
use nodewell_proto::Grade;
use serde::Serialize;

/// A drive that passes is listed once this much of it is used, or this little time is left.
const WORN_PERCENT: u32 = 70;
const SOON_DAYS: u64 = 365;

#[derive(Serialize)]
pub struct Inventory<'a> {
    /// The most numerous first.
    pub gpus: Vec<GpuTotal<'a>>,
    pub disks: Vec<DiskTotal<'a>>,
    /// The most urgent first.
    pub replace_next: Vec<Drive<'a>>,
}

#[derive(Serialize)]
pub struct GpuTotal<'a> {
    pub model: &'a str,
    pub driver: &'a str,
    pub count: usize,
}

#[derive(Serialize)]
pub struct DiskTotal<'a> {
    pub model: &'a str,
    pub count: usize,
    pub total_bytes: u64,
}

#[derive(Serialize)]
pub struct Drive<'a> {
    pub node: &'a str,
    #[serde(flatten)]
    pub disk: &'a DiskSummary,
}

impl<'a> Inventory<'a> {
    pub fn of(nodes: &'a [NodeSummary]) -> Self {
        let (mut gpus, mut disks, mut replace_next) =
            (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for node in nodes {
            for gpu in &node.hardware.gpus {
                let (model, driver) = (&*gpu.model, &*gpu.driver);
                let none = GpuTotal { model, driver, count: 0 };
                gpus.entry((model, driver)).or_insert(none).count += 1;
            }
            for disk in &node.hardware.disks {
                let none = DiskTotal { model: &disk.model, count: 0, total_bytes: 0 };
                let total = disks.entry(&*disk.model).or_insert(none);
                total.count += 1;
                total.total_bytes = total.total_bytes.saturating_add(disk.size_bytes.unwrap_or(0));
                if is_due(disk) {
                    replace_next.push(Drive { node: &node.name, disk });
                }
            }
        }
        let (mut gpus, mut disks): (Vec<_>, Vec<_>) =
            (gpus.into_values().collect(), disks.into_values().collect());
        gpus.sort_by_key(|total| Reverse(total.count));
        disks.sort_by_key(|total| Reverse(total.count));
        replace_next.sort_by_key(|Drive { disk, .. }| {
            let days = disk.endurance_days_left.unwrap_or(u64::MAX);
            (Reverse(disk.grade.max(Grade::Pass)), days, Reverse(disk.percentage_used))
        });
        Self { gpus, disks, replace_next }
    }
}

fn is_due(disk: &DiskSummary) -> bool {
    disk.replace
        || disk.percentage_used.is_some_and(|used| used >= WORN_PERCENT)
        || disk.endurance_days_left.is_some_and(|days| days <= SOON_DAYS)
}

impl Drive<'_> {
    /// When to replace the drive, in words.
    pub fn outlook(&self) -> String {
        match (self.disk.grade, self.disk.endurance_days_left) {
            (Grade::Fail, _) if self.disk.replace => "replace now".to_owned(),
            (_, Some(days @ ..=SOON_DAYS)) => format!("about {days} days left"),
            _ if self.disk.replace => "plan to replace".to_owned(),
            (_, Some(_)) => "over a year left".to_owned(),
            (_, None) => "no forecast".to_owned(),
        }
    }
}
