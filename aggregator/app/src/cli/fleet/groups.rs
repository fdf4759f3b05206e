//! `nodewell groups`.

use std::io;

use nodewell_fleet::GroupSummary;

use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell};

pub async fn execute(flags: &ClientFlags) -> anyhow::Result<()> {
    Client::new(flags)?.get(&["groups"]).answer().await?.print_list("groups", list)
}

fn list(groups: &[GroupSummary]) -> io::Result<()> {
    if groups.is_empty() {
        eprintln!("There are no groups. A [[group]] in the config file makes one.");
        return Ok(());
    }
    let row = |group: &GroupSummary| {
        let labels: Vec<_> =
            group.labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let [policy, expect] =
            [&group.policy, &group.expect].map(|it| it.as_deref().unwrap_or("-"));
        let [nodes, behind] = [group.nodes, group.behind.len()].map(|count| count.to_string());
        [&group.name, &nodes, &behind, policy, expect, &labels.join(" ")].map(Cell::plain)
    };
    output::table(
        ["GROUP", "NODES", "BEHIND", "POLICY", "EXPECT", "LABELS"],
        groups.iter().map(row),
    )?;
    if groups.iter().all(|group| group.behind.is_empty()) {
        return Ok(());
    }
    let behind = groups.iter().flat_map(|group| {
        group.behind.iter().map(|it| [&it.node, &group.name, &it.reason].map(Cell::plain))
    });
    output::line("")?;
    output::table(["BEHIND", "GROUP", "WHY"], behind)
}
