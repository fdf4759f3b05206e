//! `nodewell nodes placement`, `quarantine` and `release`.

use std::io;

use nodewell_ci::{Standing, Standings, Takes};
use reqwest::Method;

use super::console::Console;
use crate::api::placement::NewQuarantine;
use crate::cli::output::{self, Cell};
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the nodes that runs are kept off or go to last, and why
    Placement,
    /// Keep new runs off a node
    Quarantine {
        name: String,
        /// Why, for whoever sees it next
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
    pub async fn execute(self, console: &Console) -> anyhow::Result<()> {
        match self {
            Self::Placement => console.print(console.get(&["placement"], &()).await?, "", list),
            Self::Quarantine { name, reason, duration } => {
                let body = NewQuarantine { reason, duration };
                let standing = console.post(&["nodes", &name, "quarantine"], &body).await?;
                console.print(standing, "", |standing| describe(&standing))
            }
            Self::Release { name } => {
                let request =
                    console.client.request(Method::DELETE, &["nodes", &name, "quarantine"]);
                let standing = console.client.send(request).await?.json().await?;
                console.print(standing, "", |standing| describe(&standing))
            }
        }
    }
}

pub async fn quarantined(console: &Console) -> anyhow::Result<Vec<String>> {
    let Standings { nodes, .. } = serde_json::from_value(console.get(&["placement"], &()).await?)?;
    Ok(nodes.into_iter().filter(|it| it.quarantine.is_some()).map(|it| it.node).collect())
}

fn list(Standings { observe_only, nodes, overruled, without_agent }: Standings) -> io::Result<()> {
    if observe_only {
        output::line(
            "Placement only observes. But for quarantines by hand, this is what it would do.",
        )?;
    }
    if nodes.is_empty() {
        output::line("Nothing is held against any node.")?;
    } else {
        let row = |it: &Standing| [&it.node, takes(it.takes), &why(it)].map(Cell::plain);
        output::table(["NODE", "TAKES", "WHY"], nodes.iter().map(row))?;
    }
    let unwatched = |node| format!("{node} gets runs, and has no agent of that name");
    let mut remarks = overruled.into_iter().chain(without_agent.iter().map(unwatched));
    remarks.try_for_each(|remark| output::line(printable(&remark)))
}

pub fn describe(standing: &Standing) -> io::Result<()> {
    let line = format!("{} takes {}: {}", standing.node, takes(standing.takes), why(standing));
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

fn why(standing: &Standing) -> String {
    let quarantine = standing.quarantine.iter();
    let until = quarantine.clone().filter_map(|it| Some(format!("until {:.0}", it.until?)));
    let probation =
        quarantine.filter_map(|it| Some(format!("probation from {:.0}", it.next_probation?)));
    standing.reasons.iter().cloned().chain(until).chain(probation).collect::<Vec<_>>().join("; ")
}
