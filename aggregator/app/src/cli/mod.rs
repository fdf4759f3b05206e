//! The command line. A setting comes from its flag, else `NODEWELL_<FLAG>`, else the config file.

mod caches;
mod client;
mod config;
mod connect;
mod doctor;
mod fleet;
mod login;
mod manual;
mod output;
mod runs;
mod secrets;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::output::is_closed_pipe;
use crate::settings::layers::Given;
use crate::settings::serve;
use crate::wiring;

/// A CI runner fleet that knows its hardware
#[derive(Parser)]
#[command(name = "nodewell", bin_name = "nodewell", version = nodewell_base::version!())]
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
    /// Set a repository up on its forge and in the config file, given an administrator's token once
    ///
    /// Exits 0 if everything is set up and verified, and 1 if steps remain for you.
    Connect(Box<connect::Args>),
    /// Print a link that logs a browser in to the dashboard, once, or log in as yourself
    Login(Box<login::Args>),
    /// End the login that `login --as-me` made
    Logout(Box<client::ClientFlags>),
    #[command(flatten)]
    Runs(Box<runs::Command>),
    #[command(flatten)]
    Fleet(Box<fleet::Command>),
    /// Check the disk, the cluster credential and each repository, and say how to fix each problem
    ///
    /// Exits 0 if all passes, 1 if something warns, and 2 if something fails.
    Doctor(Box<doctor::Args>),
    /// Work with the config file
    #[command(subcommand)]
    Config(config::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

pub struct Invocation {
    pub cli: Cli,
    given: Given,
}

impl Invocation {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self.cli.command {
            Command::Serve(flags) => wiring::serve(&flags, &self.given, login::announce).await,
            Command::Login(flags) => login::execute(&flags).await,
            Command::Logout(flags) => login::log_out(&flags).await,
            Command::Runs(command) => command.execute(&self.given).await,
            Command::Fleet(command) => command.execute().await,
            Command::Doctor(args) => args.execute(&self.given).await,
            Command::Config(command) => command.execute(serve_command()).await,
            Command::Connect(args) => args.execute(serve_command()).await,
            Command::Manual(command) => command.execute(Cli::command()),
        }
    }
}

fn serve_command() -> clap::Command {
    with_environment(serve::Flags::command())
}

/// Reads this process's arguments and its environment.
pub fn parse() -> anyhow::Result<Invocation> {
    let command = with_environment(Cli::command());
    let matches = command.clone().try_get_matches()?;
    refuse_unused_filters(&command, &matches)?;
    let given = matches.subcommand().map(|(_, matches)| Given::of(matches)).unwrap_or_default();
    Ok(Invocation { cli: Cli::from_arg_matches(&matches)?, given })
}

/// `nodes --fail-on warn show NAME` would exit 0 whatever the node's grade.
fn refuse_unused_filters(command: &clap::Command, matches: &ArgMatches) -> anyhow::Result<()> {
    let Some((name, matches)) = matches.subcommand() else { return Ok(()) };
    let lists = match name {
        "nodes" => matches!(matches.subcommand_name(), None | Some("list" | "hardware")),
        "runs" => !matches.contains_id("run"),
        _ => return Ok(()),
    };
    let args = command.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments);
    let filters = args.filter(|arg| !arg.is_global_set() && !arg.is_positional());
    let mut typed = filters.filter(|arg| {
        matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
    });
    match typed.next().and_then(Arg::get_long) {
        Some(flag) if !lists => anyhow::bail!("--{flag} applies only to the list of {name}"),
        _ => Ok(()),
    }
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
}
