//! The operator's commands for the fleet.

mod drain;
mod groups;
mod history;
mod listing;
mod nodes;
mod parts;
mod placement;
mod silences;
mod tokens;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::client::ClientFlags;
use crate::cli::output;
use crate::settings::state_dir::StateDirFlag;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the nodes, or show, drain, quarantine, approve or remove one
    Nodes(nodes::Args),
    /// List the groups, and the nodes that do not have their group's policy yet
    Groups(ClientFlags),
    /// Find a drive, a GPU or a NIC by its serial, and show its history
    Parts(parts::Args),
    /// Make, list and revoke the tokens that agents join with
    Token(tokens::Args),
    /// List grade changes and other events, newest first
    Events(history::EventsArgs),
    /// Show a node's measurements over time
    Series(history::SeriesArgs),
    /// Silence the alerts of a node or a check for a time
    Silence(silences::Args),
    /// Copy the databases and keys to a tar file, even while the aggregator runs
    Backup {
        file: PathBuf,
        #[command(flatten)]
        state_dir: StateDirFlag,
    },
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Nodes(args) => return args.execute().await,
            Self::Groups(flags) => groups::execute(&flags).await?,
            Self::Parts(args) => args.execute().await?,
            Self::Token(args) => args.execute().await?,
            Self::Events(args) => args.execute().await?,
            Self::Series(args) => args.execute().await?,
            Self::Silence(args) => args.execute().await?,
            Self::Backup { file, state_dir } => {
                let names = nodewell_fleet::back_up(&state_dir.path()?, &file)?.join(", ");
                output::line(format_args!("{} holds {names}", file.display()))?;
                eprintln!(
                    "Keep it secret. To restore it, unpack it into an empty state directory."
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
