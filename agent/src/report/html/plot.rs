//! A plot of some series over the time of a watch, as inline SVG.

use std::time::Duration;

use super::markup::Markup;
use crate::report::timeline::Series;
use crate::report::words::clock;

const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 170.0;
/// The style sheet has this many colours, each solid and dashed.
const MAX_LINES: usize = 16;

pub(super) fn draw(page: &mut Markup, title: &str, mut lines: Vec<(&str, &Series)>, seconds: f64) {
    if lines.is_empty() {
        return;
    }
    let peak = |series: &Series| series.values().map(|point| point.1).fold(0.0, f64::max);
    lines.sort_by(|a, b| peak(b.1).total_cmp(&peak(a.1)));
    let left_out = lines.len().saturating_sub(MAX_LINES);
    lines.truncate(MAX_LINES);
    let step = grid_step(peak(lines[0].1));
    let steps = (peak(lines[0].1) / step).ceil().max(1.0);
    let x = |second: f64| WIDTH * (second / seconds).min(1.0);
    let y = |value: f64| HEIGHT * (1.0 - value.max(0.0) / (step * steps));

    page.raw("<figure>").element("figcaption", "", title);
    page.raw("<svg viewBox=\"-50 -10 940 205\" role=\"img\" aria-label=\"")
        .text(title)
        .raw("\">\n");
    for value in (0..=steps as u32).map(|line| f64::from(line) * step) {
        page.raw("<path class=\"grid\" d=\"")
            .text(format!("M0 {:.1}H{WIDTH}", y(value)))
            .raw("\"/>");
        label(page, (-8.0, y(value) + 4.0), "end", &value.to_string());
    }
    for second in (0..=4).map(|quarter| (seconds * f64::from(quarter) / 4.0).floor()) {
        label(page, (x(second), HEIGHT + 20.0), "middle", &clock(Duration::from_secs_f64(second)));
    }
    for (position, (name, series)) in lines.iter().enumerate().rev() {
        // The first point comes twice, so that a series of one point shows as a dot.
        let points = series.values().take(1).chain(series.values());
        let points: Vec<_> = points.map(|it| format!("{:.1},{:.1}", x(it.0), y(it.1))).collect();
        page.raw("\n<polyline class=\"").text(class(position)).raw("\" points=\"");
        page.text(points.join(" ")).raw("\">").element("title", "", name).raw("</polyline>");
    }
    page.raw("</svg>\n<ul>");
    for (position, (name, series)) in lines.iter().enumerate() {
        page.raw("<li>").element("i", &class(position), "");
        page.text(format!("{name}: up to {:.0}", peak(series))).raw("</li>");
    }
    if left_out > 0 {
        page.element("li", "", format!("{left_out} lower ones are left out"));
    }
    page.raw("</ul></figure>\n");
}

fn class(position: usize) -> String {
    format!("s{}{}", position % 8, if position < 8 { "" } else { " dashed" })
}

fn label(page: &mut Markup, (x, y): (f64, f64), anchor: &'static str, text: &str) {
    page.raw("<text x=\"").text(format!("{x:.1}")).raw("\" y=\"").text(format!("{y:.1}"));
    page.raw("\" text-anchor=\"").raw(anchor).raw("\">").text(text).raw("</text>");
}

/// A round whole number that reaches `peak` in at most six steps.
fn grid_step(peak: f64) -> f64 {
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| (digit * 10u64.pow(power)) as f64));
    steps.into_iter().find(|step| step * 6.0 >= peak).unwrap_or(peak)
}
