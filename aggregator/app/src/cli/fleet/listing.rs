//! `nodewell nodes list` and `nodewell nodes hardware`: what the fleet page shows.

use std::io;
use std::process::ExitCode;

use bytesize::ByteSize;
use nodewell_fleet::{DiskSummary, NodeSummary, State, check_title, lost_advice};
use nodewell_proto::Verdict;
use serde::Deserialize;
use serde_json::{Value, json};

use super::placement;
use crate::api::inventory::Inventory;
use crate::api::selection::{Selection, agent_release, node_status};
use crate::cli::client::Client;
use crate::cli::output::{self, Cell, Format, coloured};
use crate::text::ago;

#[derive(Default, clap::Args)]
#[group(id = "listing")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Exit 2 if a listed node fails or is lost; with `warn`, also exit 1 if one warns
    #[arg(long, value_enum, value_name = "GRADE")]
    fail_on: Option<Threshold>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Threshold {
    Warn,
    Fail,
}

impl Args {
    /// The flags may stand before `list` or `hardware`, as well as after.
    pub fn or(self, before: Self) -> Self {
        Self {
            selection: self.selection.or(before.selection),
            fail_on: self.fail_on.or(before.fail_on),
        }
    }

    pub async fn list(self, client: &Client) -> anyhow::Result<ExitCode> {
        let (as_sent, nodes) = self.chosen(client).await?;
        match client.format {
            Format::Json => output::json(&json!({ "nodes": as_sent }))?,
            Format::Text if !nodes.is_empty() => {
                print_nodes(&nodes, &placement::quarantined(client).await?)?;
            }
            Format::Text if self.selection.is_filtered() => eprintln!("No node matches."),
            Format::Text => {
                eprintln!("There are no nodes yet. `nodewell token create` shows how to add one.");
            }
        }
        Ok(self.exit_code(&nodes))
    }

    pub async fn hardware(self, client: &Client) -> anyhow::Result<ExitCode> {
        let (_, nodes) = self.chosen(client).await?;
        match client.format {
            Format::Json => output::json(&Inventory::of(&nodes))?,
            Format::Text => print_inventory(&Inventory::of(&nodes))?,
        }
        Ok(self.exit_code(&nodes))
    }

    /// Gives the selected nodes both raw and decoded,
    /// since a newer aggregator may send more fields.
    async fn chosen(&self, client: &Client) -> anyhow::Result<(Vec<Value>, Vec<NodeSummary>)> {
        let sent: Vec<Value> = client.list_all("nodes", &()).await?.take("nodes")?;
        let parsed = sent.iter().map(NodeSummary::deserialize).collect::<Result<Vec<_>, _>>()?;
        let mut nodes: Vec<_> = sent.into_iter().zip(parsed).collect();
        self.selection.apply(&mut nodes, |(_, node)| node);
        Ok(nodes.into_iter().unzip())
    }

    fn exit_code(&self, nodes: &[NodeSummary]) -> ExitCode {
        let code = |node| match (node_status(node), self.fail_on) {
            ("fail" | "lost", Some(_)) => 2,
            ("warn", Some(Threshold::Warn)) => 1,
            _ => 0,
        };
        nodes.iter().map(code).max().unwrap_or(0).into()
    }
}

pub fn grade(node: &NodeSummary) -> String {
    match node.state {
        State::Online => Verdict { grade: node.grade, unknown: node.unknown }.to_string(),
        State::Lost | State::Left => format!("{} (was {})", node.grade, node.last_grade),
    }
}

fn print_nodes(nodes: &[NodeSummary], quarantined: &[String]) -> io::Result<()> {
    let row = |node: &NodeSummary| {
        let attention = match &node.problems[..] {
            [worst, more @ ..] if node.state == State::Online => {
                let more = if more.is_empty() {
                    String::new()
                } else {
                    format!(" (and {} more)", more.len())
                };
                format!("{}: {}{more}", check_title(&worst.id, &worst.subject), worst.summary)
            }
            _ if node.awaits_approval => lost_advice(&node.name, true),
            _ => node.policy.problem.clone().unwrap_or_default(),
        };
        let silenced = match (&node.drain, node.silenced) {
            (Some(_), _) => ", drained",
            (None, true) => ", silenced",
            (None, false) => "",
        };
        let held = if quarantined.contains(&node.name) { ", quarantined" } else { "" };
        [
            Cell::plain(&node.name),
            coloured(grade(node)),
            coloured(format!("{}{held}{silenced}", node.state.name())),
            Cell::plain(ago(node.last_seen)),
            Cell::plain(agent_release(node)),
            Cell::plain(attention),
        ]
    };
    output::table(
        ["NODE", "GRADE", "STATE", "SEEN", "AGENT", "NEEDS ATTENTION"],
        nodes.iter().map(row),
    )
}

fn print_inventory(Inventory { gpus, disks, replace_next }: &Inventory) -> io::Result<()> {
    let rows = gpus.iter().map(|it| [it.model, it.driver, &it.count.to_string()].map(Cell::plain));
    output::table(["GPU", "DRIVER", "COUNT"], rows)?;
    output::line("")?;
    let rows = disks.iter().map(|it| {
        [
            Cell::plain(if it.model.is_empty() { "unknown model" } else { it.model }),
            Cell::plain(it.count),
            Cell::plain(ByteSize(it.total_bytes).display().si()),
        ]
    });
    output::table(["DISK", "COUNT", "CAPACITY"], rows)?;
    output::line("")?;
    let rows = replace_next.iter().map(|drive| {
        let used = drive.disk.percentage_used.map(|used| format!("{used}%")).unwrap_or_default();
        let DiskSummary { name, model, serial, slot, .. } = drive.disk;
        [drive.node, name, model, &used, &drive.outlook(), serial, slot].map(Cell::plain)
    });
    output::table(["REPLACE NEXT", "DRIVE", "MODEL", "USED", "OUTLOOK", "SERIAL", "SLOT"], rows)
}
