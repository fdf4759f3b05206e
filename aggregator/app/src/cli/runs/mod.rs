//! The commands about runs.

mod common;
mod foreground;
mod inputs;
mod keyboard;
mod kubeconfig;
mod lint;
mod logs;
mod pipelines;
mod queue;
mod remote;
mod report;
mod results;
mod resume;
mod status;
mod test_results;

use std::process::ExitCode;

use super::{caches, secrets};
use crate::settings::layers::Given;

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
    /// List the newest pipelines, or show one with its runs
    Pipelines(pipelines::Args),
    /// After a restore, list the deploys, merges and statuses that are on hold, and release them
    Resume(resume::Args),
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
    pub async fn execute(self, given: &Given) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => args.execute(given).await,
            Self::Lint(args) => args.execute(),
            Self::Remote(command) => command.execute().await,
            Self::Pipelines(args) => args.execute().await,
            Self::Resume(args) => args.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Secret(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Cache(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Queue(args) => args.execute().await.map(|()| ExitCode::SUCCESS),
            Self::Kubeconfig(command) => command.execute().await.map(|()| ExitCode::SUCCESS),
        }
    }
}
