//! A node's temperature, pressure, swap and wear over time, and whatever else is at fault.

use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, html};
use nodewell_fleet::{NodeDetail, Point, Series};
use nodewell_proto::{Check, CheckId, Facts, Gauge, SensorKind};
use serde::Deserialize;

use super::checks::is_at_fault;
use crate::api::{ApiError, ApiResult};
use crate::dashboard::chart::{Chart, Limit, Line, Unit};
use crate::dashboard::widgets::{empty, sentence};

/// A period's name, its hours, and how its middle is labelled.
const PERIODS: [(&str, u64, &str); 6] = [
    ("1h", 1, "30m"),
    ("6h", 6, "3h"),
    ("24h", 24, "12h"),
    ("7d", 7 * 24, "3.5d"),
    ("30d", 30 * 24, "15d"),
    ("1y", 365 * 24, "6mo"),
];
const DEFAULT_PERIOD: &str = "24h";

/// A check, the end of its gauge's key, and the chart's title.
const TOPICS: [(CheckId, &str, &str); 6] = [
    (CheckId::ThermalSensor, "temperature_celsius", "Temperature"),
    (CheckId::PressureCpu, "avg60", "CPU pressure"),
    (CheckId::PressureMemory, "avg60", "Memory pressure"),
    (CheckId::PressureIo, "avg60", "I/O pressure"),
    (CheckId::MemorySwap, "used_percent", "Swap used"),
    (CheckId::DiskSmart, "percentage_used", "Drive wear"),
];
const MAX_CHARTS: usize = 12;
const MAX_LINES: usize = 4;
/// A chart is a few hundred pixels wide.
const MAX_POINTS: f64 = 240.0;
/// Lines that all start this late on the time axis are easy to miss, so the page says so.
const LATE_START: f64 = 0.9;

#[derive(Deserialize)]
pub struct Period {
    period: Option<String>,
}

impl Period {
    fn chosen(&self) -> ApiResult<(&'static str, u64, &'static str)> {
        let name = self.period.as_deref().unwrap_or(DEFAULT_PERIOD);
        PERIODS.into_iter().find(|(known, ..)| *known == name).ok_or_else(|| {
            let names = PERIODS.map(|(name, ..)| name).join(", ");
            ApiError::bad_request(format!("the period must be one of {names}"))
        })
    }

    pub fn start(&self) -> ApiResult<Timestamp> {
        Ok(Timestamp::now() - Duration::from_hours(self.chosen()?.1))
    }
}

/// Lines share a chart only if they have the same title and the same limits.
struct Topic<'a> {
    rank: usize,
    title: String,
    gauge: &'a Gauge,
    lines: Vec<Line>,
}

pub fn card(node: &NodeDetail, series: &[Series], period: &Period) -> ApiResult<Markup> {
    let ((name, _, middle), start) = (period.chosen()?, period.start()?);
    let mut topics: Vec<Topic> = Vec::new();
    for (check, gauge) in
        node.checks.iter().flat_map(|it| it.gauges.iter().map(move |gauge| (it, gauge)))
    {
        let Some((rank, title)) = topic_of(check, gauge, &node.facts) else { continue };
        let is_it = |it: &&Series| {
            (&*it.name.check, &*it.name.identity) == check.key() && it.name.key == gauge.key
        };
        // Older series belong to parts that were in this slot before.
        let newest = series.iter().filter(is_it).max_by_key(|it| it.points.last().map(|it| it.at));
        let mut points = newest.map(|it| it.points.clone()).unwrap_or_default();
        // History is a minute behind, and the legend must agree with the evidence above it.
        let at = node.summary.last_seen;
        if let Some(value) = check.number(&gauge.key).filter(|_| at >= start).map(|it| it as f32) {
            points.push(Point { at, seconds: 0, min: value, mean: value, max: value, last: value });
        }
        let mut line = Line { name: line_name(check, gauge), stretches: stretches(&points, start) };
        let Some(last) = line.stretches.last_mut() else { continue };
        last.extend(
            points.last().zip(last.last()).map(|(point, &(at, _))| (at, f64::from(point.max))),
        );
        let limits = (gauge.warn, gauge.fail);
        match topics
            .iter_mut()
            .find(|it| it.title == title && (it.gauge.warn, it.gauge.fail) == limits)
        {
            Some(topic) => topic.lines.push(line),
            None => topics.push(Topic { rank, title, gauge, lines: vec![line] }),
        }
    }
    // A host with many kinds of sensor must not crowd its other charts out.
    let mut sensors = 0..MAX_CHARTS / 2;
    topics.retain(|topic| topic.rank != 1 || sensors.next().is_some());
    topics.sort_by_key(|topic| topic.rank);
    let mut drawn = topics.iter().flat_map(|it| &it.lines).flat_map(|it| &it.stretches).flatten();
    let is_young = drawn.all(|&(at, _)| at > LATE_START);
    let times = [format!("{name} ago"), format!("{middle} ago"), "now".to_owned()];
    Ok(html! {
        section.card #history {
            header {
                h2 { "History" }
                nav.segments aria-label="Period" {
                    @for (other, ..) in PERIODS {
                        a href={ "?period=" (other) "#history" } aria-current=[(other == name).then_some("true")] { (other) }
                    }
                }
            }
            @if topics.is_empty() {
                (empty("Nothing to chart", "This node reported no temperature, pressure, swap or wear in this time."))
            } @else if is_young {
                div.body { p.muted { "Its samples start near the end of this period, so each line is still short and at the right edge." } }
            }
            div.charts { @for topic in topics.into_iter().take(MAX_CHARTS) { (topic.chart(times.clone())) } }
        }
    })
}

/// The rank and title of a gauge's chart.
/// A faulty check ranks first, and charts any gauge at fault.
fn topic_of(check: &Check, gauge: &Gauge, facts: &Facts) -> Option<(usize, String)> {
    let usual = TOPICS.iter().position(|(id, key, _)| check.is(*id) && gauge.key.ends_with(key));
    let has_limit = gauge.warn.or(gauge.fail).is_some();
    let sensor = facts.sensors.iter().find(|sensor| sensor.identity == check.identity);
    let title = |index: usize| match sensor.map(|sensor| sensor.kind()) {
        Some(SensorKind::Cpu) => "CPU temperature",
        Some(SensorKind::Gpu) => "GPU temperature",
        Some(SensorKind::Nvme | SensorKind::Disk) => "Drive temperature",
        _ => TOPICS[index].2,
    };
    match usual {
        Some(index) => {
            Some((if check.grade().is_alarm() { 0 } else { index + 1 }, title(index).to_owned()))
        }
        None if check.grade().is_alarm() && has_limit && is_at_fault(check, &gauge.key) => {
            Some((0, sentence(&gauge.key.replace("_celsius", "").replace('_', " "))))
        }
        None => None,
    }
}

fn line_name(check: &Check, gauge: &Gauge) -> String {
    match gauge.key.as_str() {
        _ if !check.subject.is_empty() => check.subject.clone(),
        "some_avg60" => "some work stalled".to_owned(),
        "full_avg60" => "all work stalled".to_owned(),
        key => key.replace("_percent", "").replace('_', " "),
    }
}

impl Topic<'_> {
    fn chart(mut self, times: [String; 3]) -> Chart {
        self.lines.sort_by(|a, b| b.peak().total_cmp(&a.peak()));
        if self.lines.len() > MAX_LINES {
            self.title = format!("{}, top {MAX_LINES} of {}", self.title, self.lines.len());
            self.lines.truncate(MAX_LINES);
        }
        let limits = [("warn", self.gauge.warn), ("fail", self.gauge.fail)].into_iter();
        let limits =
            limits.filter_map(|(grade, value)| Some(Limit { grade, name: grade, value: value? }));
        let unit = Unit::of_key(&self.gauge.key);
        Chart { title: self.title, unit, lines: self.lines, limits: limits.collect(), times }
    }
}

/// Downsamples to the peaks, so that a spike survives. A time with no samples stays a gap.
fn stretches(points: &[Point], start: Timestamp) -> Vec<Vec<(f64, f64)>> {
    let span = Timestamp::now().duration_since(start).as_secs_f64();
    let place =
        |point: &Point| (point.at.duration_since(start).as_secs_f64() / span).clamp(0.0, 1.0);
    let adjoin =
        |a: &Point, b: &Point| b.at.duration_since(a.at).as_secs() <= 3 * i64::from(a.seconds);
    let column = |point: &Point| (place(point) * MAX_POINTS) as u32;
    let peak = |points: &[Point]| {
        let highest = points.iter().map(|point| point.max).fold(f32::MIN, f32::max);
        (place(&points[points.len() - 1]), f64::from(highest))
    };
    let downsampled =
        |points: &[Point]| points.chunk_by(|a, b| column(a) == column(b)).map(peak).collect();
    points.chunk_by(adjoin).map(downsampled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_survives_downsampling_and_an_outage_stays_a_gap() {
        let start = Timestamp::now() - Duration::from_hours(24);
        let point = |minute: u64| {
            let max = if minute == 31 { 99.0 } else { 40.0 };
            Point {
                at: start + Duration::from_mins(minute),
                seconds: 60,
                min: 0.0,
                mean: 0.0,
                max,
                last: 0.0,
            }
        };
        let points: Vec<_> = (0..600).chain(700..1_440).map(point).collect();
        let line = Line { name: String::new(), stretches: stretches(&points, start) };
        assert_eq!((line.stretches.len(), line.peak()), (2, 99.0));
        assert!(line.stretches.iter().flatten().count() <= 240);
    }
}
