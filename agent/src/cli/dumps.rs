//! `nodewell-agent kernel-log-dump` and `nodewell-agent platform-dump`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use nodewell_collector::{DEADLINE, Dump, KernelLogReader, read_platform};
use nodewell_proto::{KernelLog, Platform};

use super::RootArg;
use crate::daemon::interval;
use crate::monitor::open_root;
use crate::output::print;

/// The shortest time between two writes of the log's dump, however many events come.
const MIN_GAP: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct DumpArgs {
    /// Where to write [default: its folder in /run/nodewell, under --root]
    #[arg(long, value_name = "DIR", env = "NODEWELL_AGENT_OUT")]
    out: Option<PathBuf>,
    /// Keep running, and dump again at this interval
    #[arg(long, value_name = "TIME", env = "NODEWELL_AGENT_EVERY", value_parser = interval)]
    every: Option<Duration>,
    #[command(flatten)]
    root: RootArg,
}

impl DumpArgs {
    fn out<T: Dump>(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| T::directory_under(self.root.root.as_deref()))
    }

    fn save<T: Dump>(&self, data: &T) -> anyhow::Result<PathBuf> {
        let out = self.out::<T>();
        data.save(&out, self.every).with_context(|| format!("cannot write to {}", out.display()))
    }
}

pub(super) fn kernel_log(args: &DumpArgs) -> anyhow::Result<()> {
    let reader = KernelLogReader::open(&open_root(args.root.root.as_deref())?, None, DEADLINE)?;
    if let Some(earlier) = KernelLog::saved_in(&args.out::<KernelLog>()) {
        reader.resume(earlier);
    }
    let dump = || match reader.read() {
        Some(KernelLog { unread: Some(why), .. }) => bail!(why.detail),
        Some(log) => args.save(&log),
        None => bail!("cannot open /dev/kmsg; it needs CAP_SYSLOG, and access to the device"),
    };
    print(&format!("saved in {}\n", dump()?.display()))?;
    while let Some(pause) = args.every {
        std::thread::sleep(MIN_GAP.min(pause));
        reader.has_news(pause.saturating_sub(MIN_GAP));
        dump()?;
    }
    Ok(())
}

pub(super) fn platform(args: &DumpArgs) -> anyhow::Result<ExitCode> {
    let root = open_root(args.root.root.as_deref())?;
    loop {
        let platform: Platform =
            read_platform(&root).map_err(|why| anyhow!("{}; it needs root", why.detail))?;
        let path = args.save(&platform)?;
        let failure = platform.bmc.as_ref().and_then(|log| log.unread.as_ref());
        let bmc = match (&platform.bmc, failure) {
            (_, Some(why)) => why.detail.clone(),
            (Some(log), _) => format!("{} entries", log.entries),
            (None, _) => "none".to_owned(),
        };
        print(&format!(
            "BMC: {bmc}\npstore: {} panics\nsaved in {}\n",
            platform.crashes.len(),
            path.display()
        ))?;
        let Some(pause) = args.every else { return Ok(u8::from(failure.is_some()).into()) };
        std::thread::sleep(pause);
    }
}
