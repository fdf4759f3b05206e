//! `nodewell nodes drain`, `undrain` and `proof`.

use std::io::Write;
use std::time::Duration;

use serde_json::json;

use super::placement;
use crate::api::fleet::{DrainStatus, NewDrain};
use crate::cli::client::Client;
use crate::cli::output::{self, Format};
use crate::text::printable;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Subcommand)]
pub enum Action {
    /// Keep new runs off a node, silence it, and wait until its runs have ended
    Drain {
        name: String,
        /// The reason, which is shown with the node
        #[arg(long)]
        reason: String,
        /// Return at once, without waiting for the node's runs
        #[arg(long)]
        no_wait: bool,
    },
    /// Put a drained node back in service
    Undrain { name: String },
    /// Print the log of a node's last proof
    Proof { name: String },
}

impl Action {
    pub async fn execute(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Drain { name, reason, no_wait } => drain(client, &name, reason, no_wait).await,
            Self::Proof { name } => {
                let log = client.get(&["nodes", &name, "proof"]).send().await?.bytes().await?;
                match client.format {
                    Format::Json => {
                        output::json(&json!({ "node": name, "log": String::from_utf8_lossy(&log) }))
                    }
                    Format::Text => Ok(output::log_writer().write_all(&log)?),
                }
            }
            Self::Undrain { name } => {
                client.delete(&["nodes", &name, "drain"]).answer().await?.print(placement::describe)
            }
        }
    }
}

async fn drain(client: &Client, name: &str, reason: String, no_wait: bool) -> anyhow::Result<()> {
    let path = ["nodes", name, "drain"];
    let mut status: DrainStatus = client.post(&path).body(&NewDrain { reason }).read().await?;
    let mut told = Vec::new();
    while !no_wait && !status.runs.is_empty() {
        if status.runs != told {
            eprintln!("{}; waiting. Ctrl-C leaves it drained", in_words(&status));
            told = status.runs;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        status = client.get(&path).read().await?;
        anyhow::ensure!(status.drain.is_some(), "{name} was undrained meanwhile, and takes runs");
    }
    match client.format {
        Format::Json => output::json(&status),
        Format::Text => Ok(output::line(in_words(&status))?),
    }
}

fn in_words(DrainStatus { node, runs, .. }: &DrainStatus) -> String {
    printable(&match &runs[..] {
        [] => format!(
            "{node} is drained and silenced, and its runs have ended. After the repair, run `nodewell nodes undrain {node}`"
        ),
        runs => {
            format!("{node} takes no new run and is silenced, but still has {}", runs.join(", "))
        }
    })
}
