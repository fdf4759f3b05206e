//! `nodewell nodes`.

use std::cmp::Reverse;
use std::io;

use nodewell_fleet::{AcknowledgedFault, CheckFilter, Enrolment, NodeSummary, Silence, State};
use nodewell_proto::{Check, Verdict};
use reqwest::Method;
use serde::Deserialize;

use super::{Console, coloured};
use crate::client::ClientFlags;
use crate::fleet::api::NewAcknowledgement;
use crate::output::{self, Cell, ago, printable};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the nodes, with those that need attention first
    List,
    /// Show a node's checks
    Show { name: String },
    /// List the names that are locked out, or that a new key asks for
    Waiting,
    /// Give a name to the new key that asks for it
    Approve {
        name: String,
        /// The start of the key's fingerprint, which the waiting agent logs
        #[arg(long)]
        key: Option<String>,
    },
    /// Lock a node out at once, and keep its history
    Remove { name: String },
    /// Let a removed node in again
    Allow { name: String },
    /// Drop a node's name, key and history, without locking it out
    Forget { name: String },
    /// Accept a fault as it is now, so that only its growth alarms
    Acknowledge {
        name: String,
        #[command(flatten)]
        which: Which,
        /// Why it is no cause for alarm
        #[arg(long)]
        reason: String,
    },
    /// Let an acknowledged fault alarm again
    Unacknowledge {
        name: String,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(clap::Args)]
struct Which {
    /// A check's id, such as disk.smart
    check: String,
    /// Its subject or identity, such as nvme0 [default: all]
    subject: Option<String>,
}

/// What `show` prints of a node.
#[derive(Deserialize)]
struct Shown {
    #[serde(flatten)]
    summary: NodeSummary,
    checks: Vec<Check>,
    acknowledged: Vec<AcknowledgedFault>,
    silences: Vec<Silence>,
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let console = Console::new(&self.client)?;
        match self.action.unwrap_or(Action::List) {
            Action::List => console.print(console.get_all("nodes").await?, "/nodes", list),
            Action::Show { name } => {
                console.print(console.get(&["nodes", &name], &()).await?, "", show)
            }
            Action::Waiting => {
                console.print(console.get_all("enrolments").await?, "/enrolments", waiting)
            }
            Action::Approve { name, key } => {
                let done = format!("{name} may connect with its new key");
                console
                    .change(Method::POST, &["nodes", &name, "approve"], &[("key", key)], &done)
                    .await
            }
            Action::Remove { name } => {
                let done = format!("{name} is locked out until `nodewell nodes allow {name}`");
                console.change(Method::POST, &["nodes", &name, "remove"], &(), &done).await
            }
            Action::Allow { name } => {
                let done = format!("{name} may connect again");
                console.change(Method::POST, &["nodes", &name, "allow"], &(), &done).await
            }
            Action::Forget { name } => {
                let done = format!("{name} and its history are gone");
                console.change(Method::DELETE, &["nodes", &name], &(), &done).await
            }
            Action::Acknowledge { name, which: Which { check, subject }, reason } => {
                let body = NewAcknowledgement { check, subject, reason };
                let answer = console.post(&["nodes", &name, "acknowledgements"], &body).await?;
                console.print(answer, "/acknowledged", |all: Vec<_>| acknowledged(&all))
            }
            Action::Unacknowledge { name, which: Which { check, subject } } => {
                let done = format!("{check} on {name} can alarm again");
                let (path, filter) = (
                    ["nodes", &name, "acknowledgements"],
                    CheckFilter { check: Some(check), subject },
                );
                console.change(Method::DELETE, &path, &filter, &done).await
            }
        }
    }
}

fn list(mut nodes: Vec<NodeSummary>) -> io::Result<()> {
    if nodes.is_empty() {
        eprintln!("There are no nodes yet. `nodewell token create` shows how to add one.");
    }
    nodes.sort_by_key(|node| Reverse(node.urgency()));
    let row = |node: &NodeSummary| {
        let attention = match &node.problems[..] {
            _ if node.state != State::Online => String::new(),
            [] => String::new(),
            [only] => format!("{}: {}", title(only), only.summary),
            [worst, more @ ..] => {
                format!("{}: {} (and {} more)", title(worst), worst.summary, more.len())
            }
        };
        let silenced = if node.silenced { ", silenced" } else { "" };
        [
            Cell::plain(&node.name),
            coloured(grade(node)),
            coloured(format!("{}{silenced}", node.state.name())),
            Cell::plain(ago(node.last_seen)),
            Cell::plain(attention),
        ]
    };
    output::table(["NODE", "GRADE", "STATE", "SEEN", "NEEDS ATTENTION"], nodes.iter().map(row))
}

fn show(Shown { summary: node, checks, acknowledged: known, silences }: Shown) -> io::Result<()> {
    let (state, seen) = (node.state.name(), ago(node.last_seen));
    output::line(printable(&format!("{}: {}; {state}, seen {seen}", node.name, grade(&node))))?;
    if node.state != State::Online {
        output::line("These checks are from when it was last seen.")?;
    }
    output::line("")?;
    let rows = checks.iter().flat_map(|check| {
        let row = [coloured(check.grade()), Cell::plain(title(check)), Cell::plain(&check.summary)];
        let advice =
            [Cell::plain(""), Cell::plain(""), Cell::plain(format_args!("→ {}", check.advice))];
        std::iter::once(row).chain((!check.advice.is_empty()).then_some(advice))
    });
    output::table(["GRADE", "CHECK", "SUMMARY"], rows)?;
    acknowledged(&known)?;
    silences.iter().try_for_each(super::silences::describe)
}

fn acknowledged(all: &[AcknowledgedFault]) -> io::Result<()> {
    let line =
        |known: &AcknowledgedFault| format!("acknowledged {}: {}", known.title(), known.reason);
    all.iter().try_for_each(|known| output::line(printable(&line(known))))
}

fn waiting(enrolments: Vec<Enrolment>) -> io::Result<()> {
    let rows = enrolments.iter().flat_map(|Enrolment { node, removed, claims }| {
        let locked = removed.then(|| [node, "removed", "", "", ""].map(Cell::plain));
        locked.into_iter().chain(claims.iter().map(move |claim| {
            let (key, from) = (format!("{:.12}", claim.key), claim.address.to_string());
            [node, "new key", &key, &from, &ago(claim.asked)].map(Cell::plain)
        }))
    });
    output::table(["NODE", "WHY", "KEY", "FROM", "ASKED"], rows)
}

fn grade(node: &NodeSummary) -> String {
    match node.state {
        State::Online => Verdict { grade: node.grade, unknown: node.unknown }.to_string(),
        State::Lost | State::Left => format!("{} (was {})", node.grade, node.last_grade),
    }
}

fn title(check: &Check) -> String {
    nodewell_fleet::check_title(&check.id, &check.subject)
}
