//! `nodewell-agent report`

mod html;
mod loads;
mod model;
mod progress;
mod prometheus;
pub(crate) mod saved;
mod text;
mod timeline;
mod watch;
mod words;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use nodewell_assess::Assessor;
use nodewell_assess::burn_in::BurnIn;
use nodewell_assess::summary::Summary;
use nodewell_base::units;
use nodewell_collector::Collector;
use nodewell_proto::{Check, Facts, Grade, Verdict};

use self::loads::{Meter, Programs};
use self::model::{Report, SCHEMA};
use self::watch::Watcher;
use crate::monitor::{Monitor, MonitorArgs, ONE_SHOT_LOG_TIMEOUT, open_root, unix_seconds};
use crate::output::{COULD_NOT_RUN, check_writable, print, terminal_width, write_atomically};

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    /// A table, the checks with the facts, a page for a vendor, or metrics for node_exporter's
    /// textfile directory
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
    /// Also write the report to this .html, .json or .txt file; can be repeated
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_SAVE")]
    save: Vec<PathBuf>,
    /// Watch for this long, such as 4h, and give the worst grades, the peaks and each counter's
    /// growth
    #[arg(long = "for", value_name = "TIME", env = "NODEWELL_AGENT_FOR", value_parser = duration)]
    duration: Option<Duration>,
    /// The time between samples with --for [default: 5s, or less for a short watch]
    #[arg(long, value_name = "TIME", env = "NODEWELL_AGENT_INTERVAL", value_parser = duration)]
    interval: Option<Duration>,
    /// With --for: fail unless the CPUs were under load and each drive's health was read throughout
    #[arg(long, requires = "duration", env = "NODEWELL_AGENT_BURN_IN", value_parser = clap::builder::BoolishValueParser::new())]
    burn_in: bool,
    /// With --burn-in: the disk of this directory must be under load too; can be repeated
    #[arg(long, value_name = "DIR", requires = "burn_in", env = "NODEWELL_AGENT_LOADED")]
    loaded: Vec<PathBuf>,
    /// With --burn-in: the directory in which the load programs write their outcomes
    #[arg(long, value_name = "DIR", requires = "burn_in", env = "NODEWELL_AGENT_LOADS")]
    loads: Option<PathBuf>,
    /// Compare with an earlier `report --format json`: growth since counts, and a reboot or a
    /// vanished device fails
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
    Html,
    Prometheus,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum FailOn {
    Unknown,
    #[default]
    Warn,
    Fail,
}

pub(crate) fn run(args: &ReportArgs) -> anyhow::Result<ExitCode> {
    let formats = args.save.iter().map(|path| format_to_save(path));
    let formats = formats.collect::<anyhow::Result<Vec<_>>>().context("--save")?;
    // A mistake must show before a long watch.
    args.save.iter().chain(&args.output).try_for_each(|path| check_writable(path))?;
    let report = make_report(args)?;
    let render = |format, width| {
        anyhow::Ok(match format {
            Format::Text => text::render(&report, args.all, width),
            Format::Json => serde_json::to_string_pretty(&report)? + "\n",
            Format::Html => html::render(&report),
            Format::Prometheus => prometheus::render(&report),
        })
    };
    let write = |path: &Path, format| {
        let plain = anstream::adapter::strip_str(&render(format, None)?).to_string();
        write_atomically(path, plain.as_bytes())
    };
    // Every destination is tried even if one fails, since the report may have taken hours.
    let mut outcomes: Vec<_> =
        args.save.iter().zip(formats).map(|(path, it)| write(path, it)).collect();
    outcomes.push(match &args.output {
        Some(path) => write(path, args.format),
        None => print(&render(args.format, terminal_width())?).map_err(Into::into),
    });
    outcomes.into_iter().collect::<anyhow::Result<()>>()?;
    let status = match report.verdict.grade {
        Grade::Fail => 2,
        _ if report.is_incomplete() => COULD_NOT_RUN,
        Grade::Warn if args.fail_on != FailOn::Fail => 1,
        _ => u8::from(args.fail_on == FailOn::Unknown && report.verdict.unknown > 0),
    };
    Ok(status.into())
}

fn format_to_save(path: &Path) -> anyhow::Result<Format> {
    Ok(match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => Format::Html,
        Some("json") => Format::Json,
        Some("txt") => Format::Text,
        _ => bail!("{} must end in .html, .json or .txt", path.display()),
    })
}

fn make_report(args: &ReportArgs) -> anyhow::Result<Report> {
    let base = args.monitor.root.as_deref();
    let root = open_root(base)?;
    let mut assessor = args.monitor.assessor()?;
    assessor.expect_a_delivery();
    let baseline = args.baseline.as_deref().map(|path| saved::read(path)?.into_baseline());
    let baseline = baseline.transpose().context("--baseline")?;
    if let Some(baseline) = &baseline {
        assessor.set_baseline(baseline.clone());
    }
    let log = args.monitor.kernel_log.open(&root, ONE_SHOT_LOG_TIMEOUT)?;
    let mut summary = Summary::since(baseline);
    let (facts, watch) = match args.duration {
        None => {
            let facts = Collector::with_log(root.clone(), Duration::ZERO, Some(log)).collect();
            ensure_readable(&facts, base)?;
            summary.add(&facts, assessor.assess(&facts, unix_seconds(&root)));
            (facts, None)
        }
        Some(duration) => {
            let programs = Programs::open(args.loads.as_deref()).context("--loads")?;
            let meter = Meter::start(&root, &args.loaded, programs).context("--loaded")?;
            let burn_in = args
                .burn_in
                .then(|| BurnIn::new(assessor.policy().clone(), duration.as_secs_f64()));
            let watcher = Watcher::new(duration, &mut summary, meter, burn_in);
            let interval = args.interval.unwrap_or(watch::interval_for(duration));
            let monitor = Monitor::with(root.clone(), log, assessor, interval)?;
            let (facts, watch) = watcher.run(monitor, |facts| ensure_readable(facts, base))?;
            (facts, Some(watch))
        }
    };
    let mut checks = summary.checks();
    checks.sort_by_key(|check| std::cmp::Reverse(check.grade().urgency()));
    let name = facts.host.as_ref().map(|host| &*host.name).filter(|name| !name.is_empty());
    let mut report = Report {
        schema: SCHEMA,
        node: name.unwrap_or("unnamed").to_owned(),
        verdict: Verdict::of(&checks),
        time: root.now(),
        agent_version: crate::VERSION,
        checks,
        growth: (watch.is_some() || args.baseline.is_some()).then(|| summary.growth()),
        watch,
        facts,
    };
    if args.burn_in && report.is_incomplete() {
        report.verdict.grade = Grade::Unknown;
    }
    Ok(report)
}

/// Any part of a root may be missing, but not all of them.
pub(crate) fn ensure_readable(facts: &Facts, root: Option<&Path>) -> anyhow::Result<()> {
    // On a root with nothing in it, every check is about the host as a whole, and has no identity.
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
