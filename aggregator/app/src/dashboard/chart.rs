//! Line charts as SVG, with their limits drawn in.
//! They stretch to any width, and their text does not.

use std::fmt::Write;

use bytesize::ByteSize;
use maud::{Markup, Render, html};

use super::widgets::empty;

/// The side of the square that lines are drawn in, before it is stretched.
const SIDE: f64 = 1_000.0;
const GRID_STEPS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Celsius,
    Percent,
    Bytes,
    Seconds,
    Count,
}

pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub lines: Vec<Line>,
    pub limits: Vec<Limit>,
    /// The labels of the time axis: its start, middle and end.
    pub times: [String; 3],
}

pub struct Line {
    pub name: String,
    /// Stretches with no gap in them.
    /// A point is its place on the time axis, from 0 to 1, and its value.
    pub stretches: Vec<Vec<(f64, f64)>>,
}

pub struct Limit {
    /// `warn` or `fail`, for its colour.
    pub grade: &'static str,
    pub name: &'static str,
    pub value: f64,
}

impl Unit {
    /// The key of a check's evidence names its unit.
    pub fn of_key(key: &str) -> Self {
        match key {
            _ if key.ends_with("celsius") => Self::Celsius,
            _ if key.contains("percent") || key.contains("_avg") => Self::Percent,
            _ if key.ends_with("bytes") => Self::Bytes,
            _ => Self::Count,
        }
    }

    pub fn show(self, value: f64) -> String {
        let scale = if value.abs() < 10.0 { 100.0 } else { 10.0 };
        let rounded = (value * scale).round() / scale;
        match self {
            Self::Celsius => format!("{rounded} °C"),
            Self::Percent => format!("{rounded}%"),
            Self::Bytes => ByteSize(value as u64).to_string().replace(".0 ", " "),
            Self::Seconds if value >= 120.0 => format!("{} min", (value / 6.0).round() / 10.0),
            Self::Seconds => format!("{rounded} s"),
            Self::Count => rounded.to_string(),
        }
    }

    /// The top of an axis that holds `highest`, and whose grid lines fall on round numbers.
    fn ceiling(self, highest: f64) -> f64 {
        if self == Self::Percent && (80.0..=100.0).contains(&highest) {
            return 100.0;
        }
        if self == Self::Seconds && highest > 480.0 {
            return 60.0 * Self::Count.ceiling(highest / 60.0);
        }
        let least = (highest * 1.02).max(1.0) / f64::from(GRID_STEPS);
        let (base, multiples): (f64, &[f64]) = match self {
            Self::Bytes => (2.0, &[1.0, 1.5, 2.0]),
            _ => (10.0, &[1.0, 1.5, 2.0, 2.5, 3.0, 5.0, 10.0]),
        };
        let power = base.powf(least.log(base).floor());
        let step = multiples.iter().map(|multiple| multiple * power).find(|&step| step >= least);
        step.unwrap_or(least) * f64::from(GRID_STEPS)
    }
}

impl Line {
    fn values(&self) -> impl DoubleEndedIterator<Item = f64> {
        self.stretches.iter().flatten().map(|&(_, value)| value)
    }

    pub fn peak(&self) -> f64 {
        self.values().fold(f64::MIN, f64::max)
    }

    /// The line, and the area under it. A lone point is a line of no length, which shows as a dot.
    fn paths(&self, ceiling: f64) -> [String; 2] {
        let (mut line, mut area) = (String::new(), String::new());
        for stretch in &self.stretches {
            let (Some((first, _)), Some((last, _))) = (stretch.first(), stretch.last()) else {
                continue;
            };
            let mut points = String::new();
            for (at, value) in stretch {
                let y = (1.0 - value.max(0.0) / ceiling) * SIDE;
                let _ = write!(points, " {:.0},{y:.0}", at * SIDE);
            }
            let _ = write!(line, "M{points}h0");
            let _ = write!(area, "M{:.0},{SIDE}{points} {:.0},{SIDE}z", first * SIDE, last * SIDE);
        }
        [line, area]
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        let peak = self.lines.iter().map(Line::peak).fold(f64::MIN, f64::max);
        if peak == f64::MIN {
            return html! { figure.chart { (empty(&self.title, "Nothing was measured in this time.")) } };
        }
        let ceiling = self.unit.ceiling(self.limits.iter().map(|it| it.value).fold(peak, f64::max));
        let height = |value: f64| format!("{:.1}%", (1.0 - value / ceiling) * 100.0);
        let description = format!("{}: at most {}", self.title, self.unit.show(peak));
        html! {
            figure.chart {
                figcaption {
                    h3 { (self.title) }
                    @for limit in &self.limits {
                        span class={ "limit " (limit.grade) } { (limit.name) " " (self.unit.show(limit.value)) }
                    }
                }
                svg.plot role="img" aria-label=(description) {
                    @for step in 0..=GRID_STEPS {
                        @let value = ceiling * f64::from(step) / f64::from(GRID_STEPS);
                        line.grid x2="100%" y1=(height(value)) y2=(height(value)) {}
                        text x="-8" y=(height(value)) dy="4" text-anchor="end" { (self.unit.show(value)) }
                    }
                    @for (label, (x, anchor)) in self.times.iter().zip([("0", "start"), ("50%", "middle"), ("100%", "end")]) {
                        text x=(x) y="100%" dy="18" text-anchor=(anchor) { (label) }
                    }
                    svg viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" {
                        @for (index, line) in self.lines.iter().enumerate().rev() {
                            @let [stroke, area] = line.paths(ceiling);
                            @if self.lines.len() == 1 { path.area.series0 d=(area) {} }
                            path class={ "stroke series" (index) } d=(stroke) { title { (line.name) } }
                        }
                    }
                    @for limit in &self.limits {
                        line class={ "limit " (limit.grade) } x2="100%" y1=(height(limit.value)) y2=(height(limit.value)) {}
                    }
                }
                ul.legend {
                    @for (index, line) in self.lines.iter().enumerate() {
                        li class={ "series" (index) } {
                            span { (line.name) }
                            @if let Some(last) = line.values().next_back() { b { (self.unit.show(last)) } }
                        }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_ends_on_a_round_number_above_its_values() {
        assert_eq!(
            [3.0, 37.0, 95.0, 105.0].map(|it| Unit::Celsius.ceiling(it)),
            [4.0, 40.0, 100.0, 120.0]
        );
        assert_eq!([100.0, 130.0].map(|it| Unit::Percent.ceiling(it)), [100.0, 200.0]);
        assert_eq!(Unit::Bytes.show(Unit::Bytes.ceiling(900e6)), "1 GiB");
    }
}
