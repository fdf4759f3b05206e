//! Whether a node has what a workflow `needs`.

use std::collections::BTreeMap;

use nodewell_workflow::{GpuNeed, Needs};

use super::survey::{Candidate, Restriction};
use crate::model::fitness::{Gpu, NodeFitness};

/// A node with no agent may have anything. One bad device counts for all of its kind, since we do
/// not choose which one the run gets.
pub fn meets(node: &Candidate<'_>, needs: &Needs) -> bool {
    let Some(fitness) = node.fitness else { return true };
    let has_gpus = needs.gpu.is_none()
        || (fit_drivers(fitness, needs).next().is_some()
            && !node.restrictions.iter().any(Restriction::bars_gpu_runs));
    has_gpus
        && needs.arch.zip(fitness.arch).is_none_or(|(need, found)| need == found)
        && needs.disk.is_none_or(|need| {
            let of_kind = || fitness.disks.iter().filter(|disk| need.is_met_by(disk.kind));
            of_kind().next().is_some() && of_kind().all(|disk| !disk.is_failing)
        })
}

/// The driver of each GPU that the run may get. One small card counts for all of its driver.
fn fit_drivers<'a>(node: &'a NodeFitness, needs: &'a Needs) -> impl Iterator<Item = &'a String> {
    let is_large = |gpu: &Gpu| {
        gpu.memory_bytes.unwrap_or(0) >= needs.gpu_memory_bytes.map_or(0, least_reported)
    };
    node.gpus.iter().map(|gpu| &gpu.driver).filter(move |&driver| {
        let mut cards = node.gpus.iter().filter(|gpu| gpu.driver == *driver);
        needs.gpu.as_ref().is_some_and(|need| need.is_met_by(driver))
            && cards.clone().count() >= needs.gpu_count() as usize
            && cards.all(is_large)
    })
}

/// A card reports less than its maker's figure: an H100 of 80 GB has 79.6 GiB, and with ECC a T4
/// of 16 has 15. So a sixteenth may be missing.
fn least_reported(bytes: u64) -> u64 {
    bytes - bytes / 16
}

/// The drivers that fit the need, the one with the most GPUs first.
pub fn commonest_drivers(nodes: &[&Candidate<'_>], needs: &Needs) -> Vec<String> {
    let mut counts = BTreeMap::<&String, usize>::new();
    for driver in nodes.iter().filter_map(|node| node.fitness).flat_map(|it| fit_drivers(it, needs))
    {
        *counts.entry(driver).or_default() += 1;
    }
    let mut drivers: Vec<_> = counts.keys().map(|&driver| driver.clone()).collect();
    drivers.sort_by_key(|driver| std::cmp::Reverse(counts[driver]));
    drivers
}

/// Narrows a need for GPU memory to the chosen driver. A pod asks for one driver's cards, so it
/// would get a small card on a node whose large ones have another driver.
pub fn of_chosen_driver(needs: &Needs, drivers: &[String]) -> Option<Needs> {
    let is_open = needs.gpu == Some(GpuNeed::Any) && needs.gpu_memory_bytes.is_some();
    let driver = drivers.first().filter(|_| is_open)?;
    Some(Needs { gpu: Some(GpuNeed::Driver(driver.clone())), ..needs.clone() })
}

/// Whether the node might fit, if its cards' memory were known.
pub fn has_unknown_memory(node: &Candidate<'_>, needs: &Needs) -> bool {
    let mut gpus = node.fitness.iter().flat_map(|it| &it.gpus);
    let is_wanted = |gpu: &Gpu| needs.gpu.as_ref().is_some_and(|need| need.is_met_by(&gpu.driver));
    needs.gpu_memory_bytes.is_some() && gpus.any(|gpu| is_wanted(gpu) && gpu.memory_bytes.is_none())
}
