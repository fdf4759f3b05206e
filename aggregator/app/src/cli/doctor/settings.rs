//! The settings that `serve` would refuse.

use nodewell_ci::Repo;
use nodewell_fleet::Fleet;

use super::finding::{Finding, Topic};
use crate::server::Certificate;
use crate::settings::tables::Tables;
use crate::settings::{conflicts, serve};

/// `repos` is `None` if they could not be loaded, which has a finding of its own.
pub fn check(flags: &serve::Flags, tables: &Tables, repos: Option<&[Repo]>) -> Vec<Finding> {
    let change = "Remove it, or change what it depends on.";
    let mend = "Mend the setting, or the file that it names.";
    let watched = repos.filter(|repos| !repos.is_empty());
    let outcomes = [
        (conflicts::check(flags, tables), change),
        (watched.map_or(Ok(()), |_| flags.runs.check_trust()), change),
        (repos.map_or(Ok(()), |repos| conflicts::check_proofs(tables, repos)), change),
        (Fleet::check_settings(&tables.fleet, &tables.alerts).map_err(Into::into), mend),
        (Certificate::of(&flags.http).map(drop), mend),
    ];
    let refusals =
        outcomes.into_iter().filter_map(|(outcome, advice)| Some((outcome.err()?, advice)));
    refusals.map(|(error, advice)| Topic("settings").fail(error, advice)).collect()
}
