//! Wording that the formats of a report share.

use std::time::Duration;

use nodewell_assess::words::{binary_size, count};
use nodewell_proto::Facts;

pub(super) fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub(super) fn hardware(facts: &Facts) -> String {
    let (host, cpu) =
        (facts.host.clone().unwrap_or_default(), facts.cpu.clone().unwrap_or_default());
    let parts = [
        Some(format!("{} {}", host.vendor, host.product).trim().to_owned()),
        Some(cpu.model),
        cpu.threads.map(|threads| count(threads.into(), "thread")),
        facts.ram.as_ref().and_then(|ram| ram.total_bytes).map(binary_size),
        (!host.kernel.is_empty()).then(|| format!("Linux {}", host.kernel)),
    ];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}
