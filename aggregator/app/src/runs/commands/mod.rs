//! The commands about runs.

mod foreground;
mod kubeconfig;
mod lint;
mod queue;
mod remote;
mod report;
mod results;

use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use nodewell_ci::{Run, Status};

use super::{caches, secrets};
use crate::config::Tables;
use crate::output::Cell;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the workflows of one commit in the foreground, with no server
    ///
    /// Exits 0 for success, 1 for a failure, 2 for an error, and 3 when it could not start.
    Run(Box<foreground::Args>),
    /// Check workflow files without running them, and exit 1 on an error
    Lint(lint::Args),
    #[command(flatten)]
    Remote(remote::Command),
    /// Seal a secret for a repository, or list the secrets
    Secret(secrets::Command),
    /// List or clear the caches of runs
    Cache(caches::Command),
    /// Add pulls to the merge queue, list it, or remove one
    Queue(queue::Args),
    /// Make or refresh a kubeconfig that can run Jobs and do nothing else
    #[command(subcommand)]
    Kubeconfig(kubeconfig::Command),
}

impl Command {
    pub async fn execute(self, tables: Tables) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => args.execute(&tables).await,
            Self::Lint(args) => args.execute(),
            Self::Remote(command) => command.execute().await,
            Self::Secret(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Cache(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Queue(args) => args.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Kubeconfig(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
        }
    }
}

fn exit_code(status: Status) -> u8 {
    match status {
        Status::Success | Status::Skipped => 0,
        Status::Failure => 1,
        Status::Error | Status::Cancelled | Status::Queued | Status::Running => 2,
    }
}

fn status_cell(status: Status) -> Cell {
    let colour = match status {
        Status::Success => Some(AnsiColor::Green),
        Status::Failure => Some(AnsiColor::Red),
        Status::Error => Some(AnsiColor::Yellow),
        Status::Running => Some(AnsiColor::Blue),
        Status::Queued | Status::Skipped | Status::Cancelled => None,
    };
    Cell::styled(status.as_str(), Style::new().fg_color(colour.map(Into::into)))
}

fn reason_cell(run: &Run) -> Cell {
    let reason = run.reason.as_deref().unwrap_or_default();
    match run.cause {
        Some(cause) => Cell::plain(format_args!("{}: {reason}", cause.as_str())),
        None => Cell::plain(reason),
    }
}

pub fn short_ref(full_ref: &str) -> &str {
    full_ref
        .strip_prefix("refs/heads/")
        .or_else(|| full_ref.strip_prefix("refs/"))
        .unwrap_or(full_ref)
}

/// The reverse of [`short_ref`]: `main`, `tags/v1` and `pull/7/head` get their full names.
pub fn full_ref(name: &str) -> String {
    match name.split_once('/') {
        Some(("refs", _)) => name.to_owned(),
        Some(("tags" | "pull" | "merge-requests" | "nodewell", _)) => format!("refs/{name}"),
        _ => format!("refs/heads/{name}"),
    }
}
