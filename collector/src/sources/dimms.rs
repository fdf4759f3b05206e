//! The memory modules that an EDAC driver shows.

use nodewell_proto::Dimm;

use super::is_numbered;
use crate::Root;
use crate::probe::{Found, Pace, Probe};
use crate::root::Dir;

const CONTROLLERS: &str = "/sys/devices/system/edac/mc";

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::new("dimms", Pace::Rare, Dimm::default(), read)]
}

fn read(root: &Root) -> Found {
    let controllers = numbered(&root.dir(CONTROLLERS), &["mc"]);
    let modules = controllers.iter().flat_map(|it| numbered(it, &["dimm", "rank"]));
    let dimms = modules.map(|module| Dimm {
        label: module.label("dimm_label"),
        size_bytes: module.number::<u64>("size").ok().and_then(|mib| mib.checked_mul(1 << 20)),
        r#type: module.label("dimm_mem_type"),
        rank: module.name().starts_with("rank"),
        unread: None,
    });
    // Some drivers list empty slots too.
    let fitted = dimms.filter(|dimm| dimm.size_bytes != Some(0));
    Found { facts: fitted.map(Into::into).collect(), probes: Vec::new() }
}

fn numbered<'a>(dir: &Dir<'a>, prefixes: &[&str]) -> Vec<Dir<'a>> {
    let mut names = dir.list().unwrap_or_default();
    names.retain(|name| prefixes.iter().any(|prefix| is_numbered(name, prefix)));
    names.iter().map(|name| dir.dir(name)).collect()
}
