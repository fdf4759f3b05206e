//! `nodewell nodes`.

use std::io;
use std::process::ExitCode;

use nodewell_fleet::{
    AcknowledgedFault, CheckFilter, Enrolment, NodeSummary, Pattern, Silence, State, lost_advice,
};
use nodewell_proto::Check;
use serde::Deserialize;

use super::listing::{self, grade};
use super::{drain, placement};
use crate::api::fleet::NewAcknowledgement;
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, coloured};
use crate::text::{ago, printable};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    listing: listing::Args,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the nodes, with those that need attention first
    List(listing::Args),
    /// Total the GPUs and disks, and list the drives to replace next
    Hardware(listing::Args),
    /// Show a node's checks
    Show { name: String },
    #[command(flatten)]
    Drain(drain::Action),
    #[command(flatten)]
    Placement(placement::Action),
    /// List the nodes that are locked out, or whose new key waits for approval
    Waiting,
    /// Let a node connect with the new key that waits for approval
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
    /// Accept a fault as it is now. The check passes until the fault grows
    Acknowledge {
        name: String,
        #[command(flatten)]
        which: Which,
        /// Why the fault is acceptable
        #[arg(long)]
        reason: String,
    },
    /// Undo an acknowledgement, so that the fault counts again
    Unacknowledge {
        name: String,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(clap::Args)]
struct Which {
    /// A check's id, such as disk.smart
    check: Pattern,
    /// The check's subject or identity, such as nvme0 [default: all]
    subject: Option<Pattern>,
}

/// What `show` prints of a node.
#[derive(Deserialize)]
struct NodeView {
    #[serde(flatten)]
    summary: NodeSummary,
    checks: Vec<Check>,
    acknowledged: Vec<AcknowledgedFault>,
    silences: Vec<Silence>,
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        let client = Client::new(&self.client)?;
        let done = match self.action.unwrap_or_else(|| Action::List(listing::Args::default())) {
            Action::List(listing) => return listing.or(self.listing).list(&client).await,
            Action::Hardware(listing) => return listing.or(self.listing).hardware(&client).await,
            Action::Show { name } => {
                let node = client.get(&["nodes", &name]).answer().await?;
                let placement = client.get(&["nodes", &name, "placement"]).read().await?;
                node.print(|node| show(node).and_then(|()| placement::describe(placement)))
            }
            Action::Drain(action) => action.execute(&client).await,
            Action::Placement(action) => action.execute(&client).await,
            Action::Waiting => {
                client.list_all("enrolments", &()).await?.print_list("enrolments", waiting)
            }
            Action::Approve { name, key } => {
                let call = client.post(&["nodes", &name, "approve"]).query(&[("key", key)]);
                call.confirm(&format!("{name} may connect with its new key")).await
            }
            Action::Remove { name } => {
                let done = format!("{name} is locked out until `nodewell nodes allow {name}`");
                client.post(&["nodes", &name, "remove"]).confirm(&done).await
            }
            Action::Allow { name } => {
                let done = format!("{name} may connect again");
                client.post(&["nodes", &name, "allow"]).confirm(&done).await
            }
            Action::Forget { name } => {
                let done = format!("{name} and its history are gone");
                client.delete(&["nodes", &name]).confirm(&done).await
            }
            Action::Acknowledge { name, which: Which { check, subject }, reason } => {
                let body = NewAcknowledgement { check, subject, reason };
                let call = client.post(&["nodes", &name, "acknowledgements"]).body(&body);
                call.answer().await?.print_list("acknowledged", acknowledged)
            }
            Action::Unacknowledge { name, which: Which { check, subject } } => {
                let done = format!("{check} on {name} is no longer acknowledged");
                let call = client.delete(&["nodes", &name, "acknowledgements"]);
                call.query(&CheckFilter { check: Some(check), subject }).confirm(&done).await
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

fn show(
    NodeView { summary: node, checks, acknowledged: known, silences }: NodeView,
) -> io::Result<()> {
    let (state, seen) = (node.state.name(), ago(node.last_seen));
    output::line(printable(&format!("{}: {}; {state}, seen {seen}", node.name, grade(&node))))?;
    if node.awaits_approval {
        output::line(printable(&lost_advice(&node.name, true)))?;
    }
    let groups = if node.groups.is_empty() {
        String::new()
    } else {
        format!(", in {}", node.groups.join(", "))
    };
    let shortfall = node.policy.shortfall().map(|why| format!("; {why}")).unwrap_or_default();
    output::line(printable(&format!(
        "Agent {}{groups}, graded by {}{shortfall}.",
        node.agent_version,
        node.policy.in_words()
    )))?;
    if let Some(proof) = &node.proof {
        output::line(proof.in_words())?;
    }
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

fn waiting(enrolments: &[Enrolment]) -> io::Result<()> {
    let rows = enrolments.iter().flat_map(|Enrolment { node, removed, claims }| {
        let locked = removed.then(|| [node, "removed", "", "", ""].map(Cell::plain));
        locked.into_iter().chain(claims.iter().map(move |claim| {
            let (key, from) = (format!("{:.12}", claim.key), claim.address.to_string());
            [node, "new key", &key, &from, &ago(claim.asked)].map(Cell::plain)
        }))
    });
    output::table(["NODE", "WHY", "KEY", "FROM", "ASKED"], rows)
}

fn title(check: &Check) -> String {
    nodewell_fleet::check_title(&check.id, &check.subject)
}
