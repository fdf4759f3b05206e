//! `nodewell resume`.

use std::io::{self, IsTerminal};

use anyhow::ensure;

use super::common::print_runs;
use crate::api::pipelines::{Hold, HoldAnswer};
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only list what is held
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    client: ClientFlags,
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        if self.dry_run {
            return client.get(&["hold"]).answer().await?.print(print_held);
        }
        if io::stdin().is_terminal()
            && let Some(hold) = client.get(&["hold"]).answer().await?.take("hold")?
        {
            print_hold(&hold)?;
            eprint!("Let all of this go on? [y/N] ");
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(["y", "yes"].contains(&&*answer.trim().to_lowercase()), "nothing was resumed");
            return client
                .delete(&["hold"])
                .answer()
                .await?
                .print(|_: HoldAnswer| output::line("Resumed."));
        }
        let print = |answer| print_held(answer).and_then(|()| output::line("Resumed."));
        client.delete(&["hold"]).answer().await?.print(print)
    }
}

fn print_held(HoldAnswer { hold }: HoldAnswer) -> io::Result<()> {
    hold.as_ref().map_or_else(|| output::line("Nothing is held."), print_hold)
}

fn print_hold(Hold { reason, runs, messages, queued_pulls, .. }: &Hold) -> io::Result<()> {
    output::line(format_args!("Held, since {reason}:"))?;
    output::line(format_args!("  statuses and comments to post: {messages}"))?;
    output::line(format_args!("  pulls in the merge queue: {queued_pulls}"))?;
    output::line(format_args!("  runs that may deploy: {}", runs.len()))?;
    if runs.is_empty() { Ok(()) } else { output::line("").and_then(|()| print_runs(runs)) }
}
