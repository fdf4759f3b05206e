//! `nodewell-agent report`

mod baseline;
mod prometheus;
mod text;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use nodewell_assess::Assessor;
use nodewell_assess::burn_in::{BurnIn, CounterGrowth, Peak};
use nodewell_base::units;
use nodewell_collector::Collector;
use nodewell_proto::{Check, Facts, Grade, Verdict};
use serde::Serialize;

use crate::cli::COULD_NOT_RUN;
use crate::monitor::{Monitor, MonitorArgs, ONE_SHOT_LOG_TIMEOUT, Sample, open_root, unix_seconds};
use crate::output::{print, terminal_width, write_atomically};

/// Schema 2 adds `faults` and `device` to each check.
const SCHEMA: u32 = 2;

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    /// A table, the checks with the facts, or metrics for node_exporter's textfile directory
    #[arg(long, value_enum, default_value_t, env = "NODEWELL_AGENT_FORMAT")]
    format: Format,
    /// The mildest result that makes the exit status other than 0
    #[arg(long, value_enum, default_value_t, env = "NODEWELL_AGENT_FAIL_ON")]
    fail_on: FailOn,
    /// List every check, also those that are skipped or are many and pass
    #[arg(long, env = "NODEWELL_AGENT_ALL", value_parser = clap::builder::BoolishValueParser::new())]
    all: bool,
    /// Write to this file, all at once, and not to stdout
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_OUTPUT")]
    output: Option<PathBuf>,
    /// Watch for this long, such as 4h, and give the worst grades, the peaks and each counter's growth
    #[arg(long = "for", value_name = "TIME", env = "NODEWELL_AGENT_FOR", value_parser = duration)]
    duration: Option<Duration>,
    /// The time between samples with --for [default: 5s, or less for a short watch]
    #[arg(long, value_name = "TIME", env = "NODEWELL_AGENT_INTERVAL", value_parser = duration)]
    interval: Option<Duration>,
    /// Compare with an earlier `report --format json`: growth since counts, and a reboot or a vanished device fails
    #[arg(long, value_name = "REPORT.json", env = "NODEWELL_AGENT_BASELINE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    monitor: MonitorArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Prometheus,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum FailOn {
    Unknown,
    #[default]
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Report {
    schema: u32,
    node: String,
    #[serde(flatten)]
    verdict: Verdict,
    #[serde(serialize_with = "rfc_3339")]
    time: SystemTime,
    agent_version: &'static str,
    /// The worst first.
    checks: Vec<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    watch: Option<Watch>,
    /// With `--for` or `--baseline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    growth: Option<Vec<CounterGrowth>>,
    facts: Facts,
}

#[derive(Serialize)]
struct Watch {
    seconds: u64,
    samples: u64,
    interrupted: bool,
    peaks: Vec<Peak>,
}

pub(crate) fn run(args: &ReportArgs) -> anyhow::Result<ExitCode> {
    let report = make_report(args)?;
    let rendered = match args.format {
        Format::Text => {
            text::render(&report, args.all, terminal_width().filter(|_| args.output.is_none()))
        }
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        Format::Prometheus => prometheus::render(&report),
    };
    match &args.output {
        Some(path) => {
            write_atomically(path, anstream::adapter::strip_str(&rendered).to_string().as_bytes())?
        }
        None => print(&rendered)?,
    }
    let status = match report.verdict.grade {
        Grade::Fail => 2,
        // A burn-in that was cut short has proved nothing.
        _ if report.watch.is_some_and(|watch| watch.interrupted) => COULD_NOT_RUN,
        Grade::Warn if args.fail_on != FailOn::Fail => 1,
        _ => u8::from(args.fail_on == FailOn::Unknown && report.verdict.unknown > 0),
    };
    Ok(status.into())
}

fn make_report(args: &ReportArgs) -> anyhow::Result<Report> {
    let base = args.monitor.root.as_deref();
    let root = open_root(base)?;
    let mut assessor = args.monitor.assessor()?;
    let baseline =
        args.baseline.as_deref().map(baseline::read).transpose().context("--baseline")?;
    if let Some(baseline) = &baseline {
        assessor.set_baseline(baseline.clone());
    }
    let log = args.monitor.kernel_log.open(&root, ONE_SHOT_LOG_TIMEOUT)?;
    let mut burn_in: Option<BurnIn> = None;
    let mut add = |Sample { facts, checks }| {
        if burn_in.is_none() {
            ensure_readable(&facts, base)?;
        }
        let since_baseline =
            || baseline.as_ref().map(|it| BurnIn::since(it, it.has_rebooted(&facts) == Some(true)));
        let burn_in = burn_in.get_or_insert_with(|| since_baseline().unwrap_or_default());
        burn_in.add(checks);
        Ok((facts, burn_in.verdict()))
    };
    let (facts, watch) = match args.duration {
        None => {
            let facts = Collector::with_log(root.clone(), Duration::ZERO, Some(log)).collect();
            (add(Sample { checks: assessor.assess(&facts, unix_seconds(&root)), facts })?.0, None)
        }
        Some(duration) => {
            let interval = args.interval.unwrap_or(watch::interval_for(duration));
            let (facts, watch) =
                watch::watch(Monitor::with(root.clone(), log, assessor, interval)?, duration, add)?;
            (facts, Some(watch))
        }
    };
    let burn_in = burn_in.unwrap_or_default();
    let mut checks = burn_in.checks();
    checks.sort_by_key(|check| std::cmp::Reverse(check.grade().urgency()));
    let name = facts.host.as_ref().map(|host| &*host.name).filter(|name| !name.is_empty());
    Ok(Report {
        schema: SCHEMA,
        node: name.unwrap_or("unnamed").to_owned(),
        verdict: Verdict::of(&checks),
        time: root.now(),
        agent_version: crate::VERSION,
        checks,
        growth: (watch.is_some() || baseline.is_some()).then(|| burn_in.growth()),
        watch: watch.map(|watch| Watch { peaks: burn_in.peaks(), ..watch }),
        facts,
    })
}

/// Any part of a root may be missing, but not all of them.
pub(crate) fn ensure_readable(facts: &Facts, root: Option<&Path>) -> anyhow::Result<()> {
    // On a root with nothing in it, the rules have only the host as a whole to speak of.
    let checks = Assessor::default().assess(facts, 0.0);
    let is_unlisted = |check: &Check| facts.unlisted.iter().any(|it| it.name == check.identity);
    let has_anything = checks.iter().any(|check| !check.identity.is_empty() && !is_unlisted(check))
        || facts.ram.as_ref().is_some_and(|ram| ram.total_bytes.is_some())
        || facts.cpu.as_ref().is_some_and(|cpu| cpu.threads.is_some())
        || facts.swap.as_ref().is_some_and(|swap| !swap.areas.is_empty())
        || facts.paging.as_ref().is_some_and(|paging| paging.unread.is_none())
        || facts.pressures.iter().any(|pressure| pressure.some.is_some())
        || facts.throttling.is_some();
    let root = root.unwrap_or(Path::new("/")).display();
    ensure!(
        has_anything,
        "nothing can be read under {root}; it should hold a host's proc and sys directories"
    );
    Ok(())
}

fn duration(text: &str) -> Result<Duration, units::NotADuration> {
    units::duration(text, Duration::from_millis(100)..=units::YEAR)
}

fn rfc_3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_seconds(*time))
}
