//! The command line. A setting comes from its flag, else `NODEWELL_<FLAG>`, else the config file.

mod caches;
mod client;
mod config;
mod doctor;
mod fleet;
mod manual;
mod output;
mod runs;
mod secrets;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::output::is_closed_pipe;
use crate::settings::config_file::{self, ConfigFile};
use crate::settings::serve;
use crate::settings::tables::Tables;
use crate::wiring;

/// A CI runner fleet that knows its hardware
#[derive(Parser)]
#[command(name = "nodewell", bin_name = "nodewell", version = nodewell_agent::VERSION)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// How much to log: error, warn, info or debug
    #[arg(long, global = true, default_value = "info", value_name = "LEVEL", display_order = 900)]
    pub log_level: tracing::Level,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the aggregator: watch nodes and repositories, and serve the dashboard
    Serve(Box<serve::Flags>),
    #[command(flatten)]
    Runs(Box<runs::Command>),
    #[command(flatten)]
    Fleet(Box<fleet::Command>),
    /// Check the disk, the cluster credential and each repository, and say how to mend each fault
    ///
    /// Exits 0 if all passes, 1 if something warns, and 2 if something fails.
    Doctor(Box<doctor::Args>),
    /// Work with the config file
    #[command(subcommand)]
    Config(config::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

/// A command with every layer of settings applied.
pub struct Invocation {
    pub cli: Cli,
    pub tables: Tables,
}

impl Invocation {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self.cli.command {
            Command::Serve(flags) => {
                let announce = |url: &str| output::line(format_args!("dashboard: {url}"));
                wiring::serve(*flags, self.tables, announce, parse_serve).await
            }
            Command::Runs(command) => command.execute(self.tables).await,
            Command::Fleet(command) => command.execute().await,
            Command::Doctor(args) => args.execute(&self.tables).await,
            Command::Config(command) => command.execute(),
            Command::Manual(command) => command.execute(Cli::command()),
        }
    }
}

/// Reads this process's arguments, its environment and the config file that they name.
pub fn parse() -> anyhow::Result<Invocation> {
    let mut command = with_environment(Cli::command());
    let mut matches = command.clone().try_get_matches()?;
    let mut tables = Tables::default();
    if let Some((name, given)) = matches.subcommand()
        && command.find_subcommand(name).is_some_and(takes_config)
        && let Some(path) = config_file::path_in(given)
    {
        let file = ConfigFile::read(&path)?;
        command = command.mut_subcommand(name, |subcommand| file.set_defaults(subcommand));
        matches = command.try_get_matches()?;
        tables = file.tables;
    }
    Ok(Invocation { cli: Cli::from_arg_matches(&matches)?, tables })
}

fn parse_serve() -> anyhow::Result<(serve::Flags, Tables)> {
    let Invocation { cli, tables } = parse()?;
    let Command::Serve(flags) = cli.command else {
        anyhow::bail!("the command is no longer `serve`")
    };
    Ok((*flags, tables))
}

fn takes_config(command: &clap::Command) -> bool {
    command.get_arguments().any(|arg| arg.get_long() == Some("config"))
}

fn with_environment(command: clap::Command) -> clap::Command {
    command.mut_args(with_variable).mut_subcommands(with_environment)
}

fn with_variable(arg: Arg) -> Arg {
    let Some(flag) = arg.get_long() else { return arg };
    let variable = format!("NODEWELL_{}", flag.to_uppercase().replace('-', "_"));
    // `NAME=` in an environment file means "not set".
    if std::env::var_os(&variable).is_some_and(|value| value.is_empty()) {
        return arg;
    }
    let arg = arg.env(variable).hide_env(true);
    match arg.get_action() {
        ArgAction::SetTrue => arg.value_parser(BoolishValueParser::new()),
        _ => arg,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_is_consistent() {
        with_environment(Cli::command()).debug_assert();
    }

    #[test]
    fn only_some_commands_read_the_config_file() {
        let cli = Cli::command();
        let readers = cli.get_subcommands().filter(|command| takes_config(command));
        let names: Vec<_> = readers.map(clap::Command::get_name).collect();
        assert_eq!(names, ["serve", "run", "doctor"]);
    }
}
