//! The node that has less than its twins: fewer GPUs, less memory, or a slower link.

use nodewell_proto::Check;

use super::profile::{Port, Profile};
use super::{MAJORITY_PERCENT, MIN_PEERS, OnNodes, grouped, warning};
use crate::words::{binary_size, count, link_speed};

/// The amount that most have, and how many of how many have it.
#[derive(Clone, Copy)]
struct Usual {
    amount: u64,
    agree: usize,
    total: usize,
}

pub(super) fn find(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    [gpus(peers), memory(peers), links(peers)].concat()
}

fn gpus(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let counts = peers.iter().filter_map(|&(node, profile)| Some((node, profile.gpus?, 0)));
    let check = |(node, gpus, usual): (usize, u64, Usual)| {
        let summary = usual.compared(&count(gpus, "GPU"), &usual.amount.to_string());
        let advice = "Look for the missing card in `lspci` and the kernel log, and check its seat \
            and power. If it was removed on purpose, acknowledge this.";
        let evidence = [("gpus", gpus.into()), ("usual_gpus", usual.amount.into())];
        (node, warning("fleet.gpus", ("", ""), summary, advice, evidence))
    };
    below_usual(counts.collect()).map(check).collect()
}

fn memory(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let sizes = peers.iter().filter_map(|&(node, profile)| {
        profile.memory.map(|(bytes, tolerance)| (node, bytes, tolerance))
    });
    let check = |(node, bytes, usual): (usize, u64, Usual)| {
        let summary = usual.compared(&binary_size(bytes), &binary_size(usual.amount));
        let advice = "Look in the BMC's log for a DIMM that the firmware left out. If the machine \
            was bought so, acknowledge this.";
        let evidence = [("total_bytes", bytes.into()), ("usual_bytes", usual.amount.into())];
        (node, warning("fleet.memory", ("", ""), summary, advice, evidence))
    };
    below_usual(sizes.collect()).map(check).collect()
}

/// Each port is compared with the twins' ports of the same name. Another card has other names, so
/// the fastest port of each node is compared too.
fn links(peers: &[(usize, &Profile)]) -> OnNodes<Check> {
    let ports = peers.iter().flat_map(|&(node, profile)| {
        profile.ports.iter().map(move |port| (&port.name, ((node, port), port.mbps, 0)))
    });
    let mut slow: Vec<_> = grouped(ports).into_values().flat_map(below_usual).collect();
    let fastest = peers.iter().filter_map(|&(node, profile)| {
        let port = profile.ports.iter().max_by_key(|port| port.mbps)?;
        Some(((node, port), port.mbps, 0))
    });
    for found @ ((node, _), ..) in below_usual(fastest.collect()) {
        if slow.iter().all(|((other, _), ..)| *other != node) {
            slow.push(found);
        }
    }
    let check = |((node, port), mbps, usual): ((usize, &Port), u64, Usual)| {
        let has = format!("a link of {}", link_speed(mbps));
        let summary = usual.compared(&has, &link_speed(usual.amount));
        let advice =
            "Check its cable or transceiver, its port on the switch, and the card's model.";
        let evidence = [("speed_mbps", mbps.into()), ("usual_mbps", usual.amount.into())];
        (node, warning("fleet.network", (&port.name, &port.name), summary, advice, evidence))
    };
    slow.into_iter().map(check).collect()
}

/// Takes things with their amount and its tolerance. Returns those that have less than the
/// majority.
fn below_usual<T>(mut all: Vec<(T, u64, u64)>) -> impl Iterator<Item = (T, u64, Usual)> {
    all.sort_by_key(|(_, amount, _)| *amount);
    let (amount, tolerance) = all.get(all.len() / 2).map_or((0, 0), |it| (it.1, it.2));
    let agree = all.iter().filter(|it| it.1.abs_diff(amount) <= tolerance).count();
    let usual = Usual { amount, agree, total: all.len() };
    let is_settled = usual.total >= MIN_PEERS && agree * 100 >= usual.total * MAJORITY_PERCENT;
    let is_short = move |own: u64| is_settled && own < amount.saturating_sub(tolerance);
    all.into_iter().filter(move |it| is_short(it.1)).map(move |(thing, own, _)| (thing, own, usual))
}

impl Usual {
    fn compared(self, own: &str, usual: &str) -> String {
        format!("has {own}, where {} of {} like nodes have {usual}", self.agree, self.total)
    }
}
