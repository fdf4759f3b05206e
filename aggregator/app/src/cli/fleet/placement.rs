//! `nodewell nodes placement`, `quarantine` and `release`.

use std::io;

use crate::api::placement::{NewQuarantine, NodePlacement, Placement, Takes};
use crate::cli::client::Client;
use crate::cli::output::{self, Cell};
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the nodes that get no runs, or get them last, and why
    Placement,
    /// Keep new runs off a node
    Quarantine {
        name: String,
        /// The reason, which is shown with the node
        #[arg(long)]
        reason: Option<String>,
        /// For how long, such as 2h [default: until it is released]
        #[arg(long = "for", value_name = "TIME")]
        duration: Option<String>,
    },
    /// End a node's quarantine, and forget the failures that led to it
    Release { name: String },
}

impl Action {
    pub async fn execute(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Placement => client.get(&["placement"]).answer().await?.print(list),
            Self::Quarantine { name, reason, duration } => {
                let call = client.post(&["nodes", &name, "quarantine"]);
                call.body(&NewQuarantine { reason, duration }).answer().await?.print(describe)
            }
            Self::Release { name } => {
                client.delete(&["nodes", &name, "quarantine"]).answer().await?.print(describe)
            }
        }
    }
}

pub async fn quarantined(client: &Client) -> anyhow::Result<Vec<String>> {
    let Placement { nodes, .. } = client.get(&["placement"]).read().await?;
    Ok(nodes.into_iter().filter(|it| it.quarantine.is_some()).map(|it| it.node).collect())
}

fn list(Placement { observe_only, nodes, overruled, without_agent }: Placement) -> io::Result<()> {
    if observe_only {
        output::line(
            "Placement only observes, so of these only the manual quarantines are enforced.",
        )?;
    }
    if nodes.is_empty() {
        output::line("No node is barred, and none gets runs last.")?;
    } else {
        let row = |it: &NodePlacement| [&it.node, takes(it.takes), &why(it)].map(Cell::plain);
        output::table(["NODE", "TAKES", "WHY"], nodes.iter().map(row))?;
    }
    let unwatched = |node| format!("{node} gets runs, and has no agent of that name");
    let mut remarks = overruled.into_iter().chain(without_agent.iter().map(unwatched));
    remarks.try_for_each(|remark| output::line(printable(&remark)))
}

pub fn describe(placement: NodePlacement) -> io::Result<()> {
    let line = format!("{} takes {}: {}", placement.node, takes(placement.takes), why(&placement));
    output::line(printable(line.trim_end_matches([':', ' '])))
}

fn takes(takes: Takes) -> &'static str {
    match takes {
        Takes::All => "all runs",
        Takes::Last => "runs last",
        Takes::NoGpu => "no GPU runs",
        Takes::None => "no runs",
        Takes::MonitorOnly => "no runs, and is only monitored",
    }
}

fn why(placement: &NodePlacement) -> String {
    let quarantine = placement.quarantine.iter();
    let until = quarantine.clone().filter_map(|it| Some(format!("until {:.0}", it.until?)));
    let probation =
        quarantine.filter_map(|it| Some(format!("probation from {:.0}", it.next_probation?)));
    placement.reasons.iter().cloned().chain(until).chain(probation).collect::<Vec<_>>().join("; ")
}
