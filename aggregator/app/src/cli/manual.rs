//! `nodewell completions` and `nodewell man`, both made from the command line's own definition.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a script that makes a shell complete these commands
    Completions {
        shell: clap_complete::Shell,
        #[command(flatten)]
        program: Program,
    },
    /// Write a man page for each command into a folder
    Man {
        dir: PathBuf,
        #[command(flatten)]
        program: Program,
    },
}

#[derive(clap::Args)]
pub struct Program {
    /// Generate this for nodewell-agent instead
    #[arg(long)]
    agent: bool,
}

impl Program {
    fn command(&self, own: clap::Command) -> clap::Command {
        if self.agent { nodewell_agent::cli::Cli::command() } else { own }
    }
}

impl Command {
    /// `own` is clap's definition of this program.
    pub fn execute(self, own: clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Completions { shell, program } => {
                // The generator panics if it cannot write, as when its reader has gone.
                let (mut command, mut script) = (program.command(own), Vec::new());
                let name = command.get_name().to_owned();
                clap_complete::generate(shell, &mut command, name, &mut script);
                std::io::stdout().write_all(&script)?;
            }
            Self::Man { dir, program } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(program.command(own), &dir))
                .with_context(|| format!("cannot write to {}", dir.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
