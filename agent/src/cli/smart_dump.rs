//! `nodewell-agent smart-dump`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use nodewell_collector::{DUMP_DIRECTORY, Dumped, SmartDumper};
use nodewell_proto::Obstacle;

use super::RootArg;
use crate::daemon::interval;
use crate::monitor::open_root;
use crate::output::print;

const PRIVILEGES: &str =
    "it needs root, or CAP_SYS_ADMIN for NVMe and CAP_SYS_RAWIO for SATA, with access to /dev";

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if every disk was read, sleeps or has no SMART, 1 if a disk failed \
        to answer, and 3 if it could not run."
)]
pub(super) struct SmartDumpArgs {
    /// Where to write [default: /run/nodewell/smart, under --root]
    #[arg(long, value_name = "DIR", env = "NODEWELL_AGENT_OUT")]
    out: Option<PathBuf>,
    /// Keep running, and dump again at this interval. For hosts with no timer
    #[arg(long, value_name = "TIME", env = "NODEWELL_AGENT_EVERY", value_parser = interval)]
    every: Option<Duration>,
    #[command(flatten)]
    root: RootArg,
}

pub(super) fn run(args: &SmartDumpArgs) -> anyhow::Result<ExitCode> {
    let mut dumper = SmartDumper::default();
    loop {
        let status = dump(&mut dumper, args)?;
        let Some(pause) = args.every else { return Ok(status) };
        std::thread::sleep(pause);
    }
}

fn dump(dumper: &mut SmartDumper, args: &SmartDumpArgs) -> anyhow::Result<ExitCode> {
    let base = args.root.root.as_deref();
    let default = || base.unwrap_or(Path::new("/")).join(DUMP_DIRECTORY.trim_start_matches('/'));
    let out = args.out.clone().unwrap_or_else(default);
    let dumped = dumper
        .dump(&open_root(base)?, &out)
        .with_context(|| format!("cannot dump to {} ({PRIVILEGES})", out.display()))?;

    let obstacle = |disk: &Dumped| disk.outcome.as_ref().err().map(|why| why.obstacle());
    let line = |disk: &Dumped| match &disk.outcome {
        Ok(()) => format!("{}: saved in {}\n", disk.disk, out.join(&disk.disk).display()),
        Err(why) if why.obstacle() == Obstacle::Asleep => {
            format!("{}: asleep, so it was not read\n", disk.disk)
        }
        Err(why) => format!("{}: {}\n", disk.disk, why.detail),
    };
    if dumped.is_empty() {
        print("no disk has SMART\n")?;
        return Ok(ExitCode::SUCCESS);
    }
    print(&dumped.iter().map(line).collect::<String>())?;
    if dumped
        .iter()
        .all(|disk| matches!(obstacle(disk), Some(Obstacle::Denied | Obstacle::Missing)))
    {
        bail!("no disk could be opened; {PRIVILEGES}");
    }
    let is_in_order =
        |disk| matches!(obstacle(disk), None | Some(Obstacle::Asleep | Obstacle::Unsupported));
    Ok(if dumped.iter().all(is_in_order) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
