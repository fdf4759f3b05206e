//! The report as a table for a person: the worst first, with advice under each problem.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use nodewell_assess::summary::{CounterGrowth, Peak};
use nodewell_assess::words::{binary_size, count};
use nodewell_proto::{Check, CheckId, Family, Grade};

use super::model::{Report, Watch};
use super::words::{clock, hardware};
use crate::output::wrap;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GRADE_WIDTH: usize = "UNKNOWN".len() + 2;
/// A longer subject shifts only its own summary, and does not widen the column.
const MAX_SUBJECT_WIDTH: usize = 28;
/// On a narrow terminal, the subjects' column shrinks until the summaries have this width.
const SUMMARY_WIDTH: usize = 42;
const MIN_WIDTH: usize = 60;
/// More passing checks of one id than this become one line.
const MAX_LISTED: usize = 4;

/// `width` is that of the terminal. With none, no line is broken.
pub(super) fn render(report: &Report, show_all: bool, width: Option<usize>) -> String {
    let of_grade = |grade| report.checks.iter().filter(move |check| check.grade() == grade);
    let problems = [Grade::Fail, Grade::Warn, Grade::Unknown].into_iter().flat_map(of_grade);
    let problems: Vec<_> = problems.map(Row::of).collect();
    let passing: Vec<_> = of_grade(Grade::Pass).collect();
    let mut others =
        if show_all { passing.into_iter().map(Row::of).collect() } else { folded(&passing) };
    others.extend(
        of_grade(Grade::Skip)
            .filter(|check| {
                show_all
                    || check.is(CheckId::PolicyIgnore)
                    || !check.subject.is_empty() && is_about_a_device(check)
            })
            .map(Row::of),
    );

    let mut page = Page::new(width, problems.iter().chain(&others));
    page.heading(report);
    for (position, row) in problems.iter().enumerate() {
        if position == 0 || problems[position - 1].advice != row.advice {
            page.text.push('\n');
        }
        page.row(row);
        // Rows with the same advice get it once, under the last.
        if problems.get(position + 1).is_none_or(|next| next.advice != row.advice) {
            page.advice(row.advice);
        }
    }
    page.text.push('\n');
    others.iter().for_each(|row| page.row(row));
    if let Some(watch) = &report.watch {
        page.peaks(watch);
    }
    if let Some(growth) = &report.growth {
        page.growth(growth);
    }
    if !show_all {
        page.footer(report, problems.first());
    }
    page.text
}

/// A person looks for each GPU and disk, even one that has nothing to judge.
fn is_about_a_device(check: &Check) -> bool {
    [CheckId::GpuDriver, CheckId::GpuRender, CheckId::DiskSmart].into_iter().any(|id| check.is(id))
}

struct Row<'a> {
    grade: Grade,
    id: &'a str,
    subject: String,
    summary: String,
    advice: &'a str,
}

impl<'a> Row<'a> {
    fn of(check: &'a Check) -> Self {
        let mut summary = check.summary.clone();
        // Whoever replaces a drive needs to know which one it is.
        if let (true, Some(model), Some(serial)) =
            (check.grade().is_alarm(), check.text("model"), check.text("serial"))
        {
            summary += &format!(" [{model}, serial {serial}]");
        }
        let subject = check.subject.replace(char::is_control, " ");
        Self { grade: check.grade(), id: &check.id, subject, summary, advice: &check.advice }
    }
}

fn folded<'a>(passing: &[&'a Check]) -> Vec<Row<'a>> {
    let mut ids: Vec<&str> = Vec::new();
    for check in passing {
        if !ids.contains(&&*check.id) {
            ids.push(&check.id);
        }
    }
    let rows_of = |id: &'a str| {
        let checks: Vec<_> = passing.iter().copied().filter(|check| check.id == id).collect();
        if checks.len() <= MAX_LISTED
            || is_about_a_device(checks[0])
            || matches!(checks[0].family(), Some(Family::Expect | Family::BurnIn))
        {
            return checks.into_iter().map(Row::of).collect();
        }
        let celsius = |check: &&Check| {
            check.number("temperature_celsius").map(|celsius| celsius.round() as i64)
        };
        let summary = match checks
            .iter()
            .copied()
            .max_by_key(celsius)
            .and_then(|it| Some((it, celsius(&it)?)))
        {
            Some((hottest, celsius)) => {
                format!(
                    "{} sensors; the hottest is {} at {celsius} °C",
                    checks.len(),
                    hottest.subject
                )
            }
            None => format!("{} of them, with no fault", checks.len()),
        };
        vec![Row { grade: Grade::Pass, id, subject: "…".to_owned(), summary, advice: "" }]
    };
    ids.into_iter().flat_map(rows_of).collect()
}

struct Page {
    text: String,
    width: usize,
    id_width: usize,
    subject_width: usize,
}

impl Page {
    fn new<'a>(width: Option<usize>, rows: impl Iterator<Item = &'a Row<'a>> + Clone) -> Self {
        let width = width.map_or(usize::MAX, |width| width.max(MIN_WIDTH));
        let id_width = rows.clone().map(|row| row.id.len()).max().unwrap_or(0) + 2;
        let room =
            width.saturating_sub(GRADE_WIDTH + id_width + 2 + SUMMARY_WIDTH).min(MAX_SUBJECT_WIDTH);
        let subjects =
            rows.map(|row| row.subject.chars().count()).filter(|subject| *subject <= room);
        Self {
            text: String::new(),
            width,
            id_width,
            subject_width: subjects.max().unwrap_or(0) + 2,
        }
    }

    fn heading(&mut self, report: &Report) {
        let (grade, verdict) = report.headline();
        let style = style(grade);
        self.text += &format!("{BOLD}{}{BOLD:#}: {style}{verdict}{style:#}\n", report.node);
        self.paragraph(&hardware(&report.facts), DIM);
    }

    fn row(&mut self, row: &Row) {
        let (style, grade) = (style(row.grade), row.grade.name().to_uppercase());
        let (id_width, subject_width) = (self.id_width, self.subject_width);
        let start = format!("{:id_width$}{:subject_width$}", row.id, format!("{}  ", row.subject));
        let summary = row.summary.replace(char::is_control, " ");
        let indent = GRADE_WIDTH + id_width + subject_width;
        let new_line = format!("\n{:indent$}", "");
        let start_width = GRADE_WIDTH + start.chars().count();
        let is_crowded = start_width > indent && start_width + summary.chars().count() > self.width;
        let start = if is_crowded { [start.trim_end(), &new_line].concat() } else { start };
        let summary = wrap(&summary, self.width.saturating_sub(indent)).join(&new_line);
        self.text += &format!("{style}{grade:GRADE_WIDTH$}{style:#}{start}{summary}\n");
    }

    fn advice(&mut self, advice: &str) {
        let hanging = GRADE_WIDTH + 2;
        let lines = wrap(&advice.replace(char::is_control, " "), self.width - hanging);
        self.text +=
            &format!("{:GRADE_WIDTH$}→ {}\n", "", lines.join(&format!("\n{:hanging$}", "")));
    }

    fn paragraph(&mut self, text: &str, style: Style) {
        if !text.is_empty() {
            self.text += &format!("{style}{}{style:#}\n", wrap(text, self.width).join("\n"));
        }
    }

    /// Each line is an id, a subject, a key and a value.
    fn table(&mut self, heading: &str, lines: Vec<[String; 4]>) {
        self.text += &format!("\n{BOLD}{heading}{BOLD:#}\n");
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        };
        let (ids, subjects, keys) = (width(0), width(1), width(2));
        for [id, subject, key, value] in &lines {
            let line = format!("  {id:ids$}  {subject:subjects$}  {key:keys$}  {value}");
            self.text.extend([&line.replace(char::is_control, " "), "\n"]);
        }
    }

    fn peaks(&mut self, watch: &Watch) {
        let line = |peak: &Peak| {
            let value = match peak.value.as_number() {
                Some(bytes) if peak.key.contains("_bytes") => binary_size(bytes as u64),
                _ => peak.value.to_string(),
            };
            let value = if peak.lowest { value + " at the lowest" } else { value };
            [peak.id.clone(), peak.subject.clone(), peak.key.clone(), value]
        };
        let time = clock(Duration::from_secs(watch.seconds));
        let ending = if watch.interrupted { ", then interrupted" } else { "" };
        let heading = format!("Peaks over {time} and {}{ending}", count(watch.samples, "sample"));
        self.table(&heading, watch.peaks.iter().map(line).collect());
    }

    fn growth(&mut self, growth: &[CounterGrowth]) {
        let line = |it: &CounterGrowth| {
            [
                it.id.clone(),
                it.subject.clone(),
                it.key.clone(),
                format!("+{} ({} to {})", it.growth, it.from, it.to),
            ]
        };
        let grown: Vec<_> =
            growth.iter().filter(|it| it.growth.as_number() > Some(0.0)).map(line).collect();
        self.table(
            &format!("{} of {} grew", grown.len(), count(growth.len() as u64, "counter")),
            grown,
        );
    }

    fn footer(&mut self, report: &Report, worst: Option<&Row>) {
        let is_absent = |check: &&Check| check.grade() == Grade::Skip && check.subject.is_empty();
        let absent: Vec<_> =
            report.checks.iter().filter(is_absent).map(|check| &*check.id).collect();
        self.text.push('\n');
        if !absent.is_empty() {
            self.paragraph(&format!("Skipped: {}.", absent.join(", ")), DIM);
        }
        let explain = worst
            .map(|row| format!(" `nodewell-agent explain {}` says how that check judges.", row.id));
        self.paragraph(
            &format!(
                "--all lists all {} checks.{}",
                report.checks.len(),
                explain.unwrap_or_default()
            ),
            DIM,
        );
    }
}

fn style(grade: Grade) -> Style {
    match grade {
        Grade::Fail => AnsiColor::Red.on_default().bold(),
        Grade::Warn => AnsiColor::Yellow.on_default().bold(),
        Grade::Unknown => AnsiColor::Cyan.on_default(),
        Grade::Pass => AnsiColor::Green.on_default(),
        Grade::Skip => DIM,
    }
}
