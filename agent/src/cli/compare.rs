//! `nodewell-agent compare`

use std::path::PathBuf;
use std::process::ExitCode;

use nodewell_assess::compare::{Aspect, Machine, compare};
use nodewell_assess::words::count;
use nodewell_proto::Grade;

use crate::output::print;
use crate::report::saved::{self, Saved};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if the machines are alike and none has an alarm, 1 if not, \
    and 3 if it could not run.")]
pub(super) struct CompareArgs {
    /// The output of `report --format json` from each machine
    #[arg(value_name = "REPORT.json", required = true, num_args = 2..)]
    reports: Vec<PathBuf>,
}

pub(super) fn run(args: &CompareArgs) -> anyhow::Result<ExitCode> {
    let mut machines = Vec::new();
    // Each line is a machine's position, a heading and a summary.
    let mut lines = Vec::new();
    let reports = args.reports.iter().map(|path| saved::read(path));
    let reports = reports.collect::<anyhow::Result<Vec<_>>>()?;
    let has_schema_1 = reports.iter().any(|report| report.schema == 1);
    for (position, (mut report, path)) in reports.into_iter().zip(&args.reports).enumerate() {
        if has_schema_1 {
            report.facts.cut_to_schema_1();
        }
        lines.extend(own_result(&report).map(|summary| (position, "report", summary)));
        // New machines often share one name.
        let name = format!("{} ({})", report.node, path.display());
        machines.push(Machine {
            name,
            peaks: report.peak_temperatures(),
            facts: report.facts.into(),
        });
    }
    let differences = compare(&machines).into_iter();
    lines.extend(differences.map(|it| (it.machine, heading(it.aspect), it.summary)));
    lines.sort_by_key(|line| line.0);

    let by_machine: Vec<_> = lines.chunk_by(|a, b| a.0 == b.0).collect();
    let all = count(machines.len() as u64, "machine");
    let mut text = vec![match by_machine.len() {
        0 => format!("All {all} are alike."),
        1 => format!("1 of {all} differs."),
        many => format!("{many} of {all} differ."),
    }];
    for lines in &by_machine {
        text.extend([String::new(), machines[lines[0].0].name.clone()]);
        text.extend(lines.iter().map(|(_, heading, summary)| format!("  {heading:13}{summary}")));
    }
    let unwatched = machines.iter().filter(|machine| machine.peaks.is_empty()).count();
    if unwatched > 0 {
        let note = format!(
            "Temperatures are not compared for {unwatched} of them: that needs `report --for`."
        );
        text.extend([String::new(), note]);
    }
    print(&text.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect::<String>())?;
    Ok(u8::from(!lines.is_empty()).into())
}

fn heading(aspect: Aspect) -> &'static str {
    match aspect {
        Aspect::Parts => "parts",
        Aspect::Firmware => "firmware",
        Aspect::Links => "links",
        Aspect::Temperature => "temperature",
    }
}

/// A report's own worst problem. Machines that share a fault are alike, but must not pass.
fn own_result(report: &Saved) -> Option<String> {
    let worst = report
        .checks
        .iter()
        .filter(|it| it.grade().is_alarm())
        .min_by_key(|it| it.grade() != Grade::Fail);
    let alarm = worst.map(|it| {
        format!(
            "{}: {}: {}",
            it.grade(),
            format!("{} {}", it.id, it.subject).trim_end(),
            it.summary
        )
    });
    alarm.or_else(|| report.was_interrupted().then(|| "its watch was interrupted".to_owned()))
}
