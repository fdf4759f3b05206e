//! `fleet.*`: among nodes with the same hardware, the one that is not like the rest.

mod profile;
mod shortfalls;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use nodewell_proto::{Acknowledgement, Check, Grade, Value};

pub use self::profile::Profile;
use self::profile::{Heat, Version};

/// The ids of the outlier checks. Each check exists only while it warns.
pub const CHECKS: [&str; 9] = [
    "fleet.kernel",
    "fleet.driver",
    "fleet.firmware",
    "fleet.temperature",
    "fleet.wear",
    "fleet.gpus",
    "fleet.memory",
    "fleet.network",
    SPEED,
];
pub const SPEED: &str = "fleet.speed";

/// With fewer peers than this, no node can be called an outlier.
const MIN_PEERS: usize = 5;
const MAJORITY_PERCENT: usize = 80;
const HOTTER_BY_CELSIUS: f64 = 15.0;
const BUSIER_BY_PERCENT: f64 = 25.0;
const WEARS_FASTER_BY: f64 = 3.0;
const SLOWER_BY: f64 = 1.3;
/// A shorter delay may be the aggregator's own.
const SLOWER_BY_SECONDS: f64 = 2.0;
/// Wear is counted in whole percent, so a little of it gives no rate.
const MIN_PERCENT_USED: u32 = 5;
/// How far an acknowledged number may grow.
const ACKNOWLEDGED_MARGIN: f64 = 1.1;

/// For each profile, in order, the ways in which it stands out. They warn, and never fail.
pub fn find(profiles: &[Profile]) -> Vec<Vec<Check>> {
    let mut found = vec![Vec::new(); profiles.len()];
    let alike_in = |kind: fn(&Profile) -> Option<&Vec<String>>| {
        let numbered = profiles.iter().enumerate();
        grouped(numbered.filter_map(|(node, profile)| Some((kind(profile)?, (node, profile)))))
    };
    let (twins, of_a_model) =
        (alike_in(|it| it.hardware.as_ref()), alike_in(|it| it.model.as_ref()));
    let unlike = twins
        .values()
        .flat_map(|peers| [odd_versions(peers), hot(peers), worn(peers), slow(peers)]);
    let short = of_a_model.values().map(|peers| shortfalls::find(peers));
    for (node, check) in unlike.chain(short).flatten() {
        found[node].push(check);
    }
    found
}

/// Whether an outlier is no more than what was acknowledged.
pub fn is_within(check: &Check, known: &Acknowledgement) -> bool {
    let has_grown = |key: &str| {
        let then = known.evidence.get(key).and_then(Value::as_number);
        check.number(key) > then.map(|then| then * ACKNOWLEDGED_MARGIN)
    };
    // Memory differs a little from one kernel to the next.
    let has_shrunk = |key: &str| {
        let then = known.evidence.get(key).and_then(Value::as_number);
        check.number(key) < then.map(|then| then * 0.99)
    };
    check.key() == (known.check_id.as_str(), known.identity.as_str())
        && check.evidence.get("version") == known.evidence.get("version")
        && !has_grown("temperature_celsius")
        && !has_grown("percent_a_year")
        && !has_grown("seconds")
        && !["gpus", "total_bytes", "speed_mbps"].into_iter().any(has_shrunk)
}

/// Things, each with the number of its node.
type OnNodes<T> = Vec<(usize, T)>;

fn odd_versions(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let versions = peers.iter().flat_map(|&(node, profile)| {
        profile.versions.iter().map(move |(part, version)| (part, (node, version)))
    });
    let mut found = Vec::new();
    for (Version { id, part }, versions) in grouped(versions) {
        let by_version = grouped(versions.iter().map(|&(node, version)| (version, node)));
        let Some((usual, nodes)) = by_version.iter().max_by_key(|(_, nodes)| nodes.len()) else {
            continue;
        };
        let (agree, total) = (nodes.len(), versions.len());
        if total < MIN_PEERS || agree * 100 < total * MAJORITY_PERCENT {
            continue;
        }
        for (node, version) in versions.iter().filter(|(_, version)| version != usual) {
            let summary =
                format!("has {version}, where {agree} of {total} like nodes have {usual}");
            let advice = "Bring it in line with the others, or acknowledge the difference.";
            let evidence = [("version", version.as_str().into()), ("usual", usual.as_str().into())];
            found.push((*node, warning(id, (part, part), summary, advice, evidence)));
        }
    }
    found
}

/// A node is hot when it is far above the most that its peers reach, and is not busier than they
/// get.
fn hot(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let heats = peers.iter().flat_map(|&(node, profile)| {
        profile.heats.iter().map(move |(part, heat)| (*part, (node, *heat)))
    });
    let mut found = Vec::new();
    for (part, heats) in grouped(heats).into_iter().filter(|(_, heats)| heats.len() >= MIN_PEERS) {
        let middle = |of: &dyn Fn(&Heat) -> f64| median(heats.iter().map(|(_, heat)| of(heat)));
        let usual = middle(&|heat| heat.peak_celsius);
        let deviation = middle(&|heat| (heat.peak_celsius - usual).abs());
        let too_hot = usual + HOTTER_BY_CELSIUS.max(4.0 * deviation);
        let too_busy = middle(&|heat| heat.peak_load) + BUSIER_BY_PERCENT;
        for (node, heat) in
            heats.iter().filter(|(_, heat)| heat.celsius >= too_hot && heat.load < too_busy)
        {
            let summary = format!("{:.0} °C, where like nodes peak at {usual:.0} °C", heat.celsius);
            let advice = "Check its fans, air path and heat sink, and its place in the rack.";
            let evidence = [
                ("temperature_celsius", heat.celsius.into()),
                ("usual_celsius", usual.round().into()),
            ];
            found.push((
                *node,
                warning("fleet.temperature", (part, part), summary, advice, evidence),
            ));
        }
    }
    found
}

fn worn(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let drives = peers.iter().flat_map(|&(node, profile)| {
        profile.drives.iter().map(move |drive| (&drive.model, (node, drive)))
    });
    let mut found = Vec::new();
    for drives in grouped(drives).values() {
        if drives.iter().map(|(node, _)| node).collect::<BTreeSet<_>>().len() < MIN_PEERS {
            continue;
        }
        // A drive that shows 0% may be just under 1%.
        let usual = median(
            drives.iter().map(|(_, drive)| (f64::from(drive.percent_used) + 1.0) / drive.years),
        );
        for (node, drive) in
            drives.iter().filter(|(_, drive)| drive.percent_used >= MIN_PERCENT_USED)
        {
            let rate = f64::from(drive.percent_used) / drive.years;
            if rate >= usual * WEARS_FASTER_BY {
                let summary =
                    format!("wears {rate:.0}% a year, where like drives wear under {usual:.1}%");
                let advice = "Find what writes so much on this node: swap, logs or one workflow.";
                let evidence = [
                    ("percent_a_year", rate.round().into()),
                    ("usual_percent_a_year", usual.ceil().into()),
                ];
                let names = (drive.name.as_str(), drive.identity.as_str());
                found.push((*node, warning("fleet.wear", names, summary, advice, evidence)));
            }
        }
    }
    found
}

/// Only the times of one and the same workflow are compared.
fn slow(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let times = peers.iter().filter_map(|&(node, profile)| {
        profile.proof.as_ref().map(|(workflow, seconds)| (workflow, (node, *seconds)))
    });
    let mut found = Vec::new();
    for times in grouped(times).into_values().filter(|times| times.len() >= MIN_PEERS) {
        let usual = median(times.iter().map(|(_, seconds)| *seconds));
        let deviation = median(times.iter().map(|(_, seconds)| (seconds - usual).abs()));
        let too_slow = (usual * SLOWER_BY).max(usual + SLOWER_BY_SECONDS.max(4.0 * deviation));
        for (node, seconds) in times.into_iter().filter(|(_, seconds)| *seconds >= too_slow) {
            let summary =
                format!("its proof took {seconds:.0} s, where like nodes take {usual:.0} s");
            let advice = "Compare the steps' times in `nodewell nodes proof`. Check its cooling, its power \
                settings, and what else runs on it.";
            let evidence =
                [("seconds", seconds.round().into()), ("usual_seconds", usual.round().into())];
            found.push((node, warning(SPEED, ("", ""), summary, advice, evidence)));
        }
    }
    found
}

fn warning(
    id: &str,
    (subject, identity): (&str, &str),
    summary: String,
    advice: &str,
    evidence: [(&str, Value); 2],
) -> Check {
    Check {
        id: id.into(),
        subject: subject.into(),
        identity: identity.into(),
        grade: Grade::Warn.into(),
        summary,
        advice: advice.into(),
        evidence: evidence.map(|(key, value)| (key.to_owned(), value)).into(),
        ..Check::default()
    }
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}
