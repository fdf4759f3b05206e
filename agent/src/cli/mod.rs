//! The command line.

mod compare;
mod dumps;
mod explain;
mod smart_dump;
mod snapshot;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use nodewell_assess::Policy;
use nodewell_collector::Collector;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::SystemTime;
use tracing_subscriber::prelude::*;

use crate::monitor::open_root;
use crate::output::{COULD_NOT_RUN, print};
use crate::{daemon, report};

/// Grades this host's hardware, with no privileges
#[derive(Parser)]
#[command(name = "nodewell-agent", version = crate::VERSION)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The least important messages to log: error, warn, info or debug
    #[arg(
        long,
        global = true,
        value_name = "LEVEL",
        env = "NODEWELL_AGENT_LOG",
        default_value = "info"
    )]
    log: LevelFilter,
}

#[derive(Subcommand)]
enum Command {
    /// Grade this host once, or watch it for a time
    #[command(
        next_line_help = true,
        after_help = "Exits with 0 for pass, 1 for warn, 2 for fail, and 3 if it could not run."
    )]
    Report(report::ReportArgs),
    /// Stream this host's checks to an aggregator
    #[command(next_line_help = true)]
    Run(daemon::RunArgs),
    /// Ask the running agent whether it samples and is connected
    #[command(after_help = "Exits with 0 if it is, 1 if it is not, and 3 if no agent answers.")]
    Status(daemon::StatusArgs),
    /// Say what a check reads and how it judges
    Explain(explain::ExplainArgs),
    /// Print the default thresholds, as a file for --policy
    Policy,
    /// Print this host's hardware, as a file for --expect
    Profile(RootArg),
    /// Compare the reports of machines that should be alike, and name those that differ
    Compare(compare::CompareArgs),
    /// Save all that the collectors read; unpacked, it serves as --root
    Snapshot(snapshot::SnapshotArgs),
    /// Save each disk's SMART pages for the agent to read; this needs privileges
    SmartDump(smart_dump::SmartDumpArgs),
    /// Save the faults in the kernel's log, for an agent that cannot open it; this needs privileges
    KernelLogDump(dumps::DumpArgs),
    /// Save the BMC's event log and pstore's panics for the agent to read; this needs root
    #[command(
        after_help = "Exits with 0, with 1 if the BMC failed to answer, and 3 if it could not run."
    )]
    PlatformDump(dumps::DumpArgs),
}

#[derive(clap::Args)]
struct RootArg {
    /// Read /proc, /sys and /dev under this directory, and never the live host's
    #[arg(long, value_name = "DIR", env = "NODEWELL_AGENT_ROOT")]
    root: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            // clap's own status for a bad flag is 2, which here means a failing host.
            return if error.use_stderr() { COULD_NOT_RUN.into() } else { ExitCode::SUCCESS };
        }
    };
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let journald_adds_the_time =
        std::env::var_os("JOURNAL_STREAM").is_some() && !io::stderr().is_terminal();
    // The timer stays unused. It gives both branches one type, so the formatter is compiled once.
    let log = if journald_adds_the_time { log.without_time().with_timer(SystemTime) } else { log };
    tracing_subscriber::registry()
        .with(log)
        .with(Targets::new().with_target("nodewell", cli.log))
        .init();
    run(cli.command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        COULD_NOT_RUN.into()
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Report(args) => return report::run(&args),
        Command::SmartDump(args) => return smart_dump::run(&args),
        Command::PlatformDump(args) => return dumps::platform(&args),
        Command::KernelLogDump(args) => dumps::kernel_log(&args)?,
        Command::Compare(args) => return compare::run(&args),
        Command::Status(args) => return daemon::status(args),
        Command::Run(args) => daemon::run(args)?,
        Command::Explain(args) => print(&explain::explain(&args)?)?,
        Command::Policy => print(&Policy::defaults_as_toml())?,
        Command::Profile(RootArg { root }) => {
            let facts = Collector::new(open_root(root.as_deref())?, Duration::ZERO).collect();
            report::ensure_readable(&facts, root.as_deref())?;
            let profile = nodewell_assess::expect::profile(&facts);
            print(&profile.toml)?;
            profile.gaps.iter().for_each(|gap| eprintln!("warning: {gap}"));
        }
        Command::Snapshot(args) => snapshot::run(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}
