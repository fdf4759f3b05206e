//! A pipeline's workflows as boxes, with a line for each `after`.

use maud::{Markup, html};

use super::grid::{self, summary};
use super::layout::{self, BOX_HEIGHT, BOX_WIDTH, Layout, Point};
use crate::api::pipelines::{Pipeline, Workflow};
use crate::api::runs::Run;
use crate::dashboard::runs::url_of;
use crate::dashboard::widgets::{count, mark};
use crate::text::printable;

/// The graph is SVG, since the content security policy allows no inline style.
pub fn render(pipeline: &Pipeline) -> Markup {
    let workflows = &pipeline.workflows;
    let earlier = |(index, workflow): (usize, &Workflow)| {
        (0..index).filter(|&it| workflow.after.contains(&workflows[it].name)).collect()
    };
    let after: Vec<_> = workflows.iter().enumerate().map(earlier).collect();
    let Layout { boxes, lines, size } = layout::arrange(&after);
    html! {
        svg.graph width=(size.x) height=(size.y) {
            path d=(lines.iter().map(curve).collect::<String>()) {}
            @for (index, (workflow, corner)) in workflows.iter().zip(boxes).enumerate() {
                foreignObject x=(corner.x) y=(corner.y) width=(BOX_WIDTH) height=(BOX_HEIGHT) {
                    (node(index, workflow, &pipeline.runs_of(&workflow.name)))
                }
            }
        }
    }
}

fn curve((from, to): &(Point, Point)) -> String {
    let middle = from.x.midpoint(to.x);
    format!("M{} {}C{middle} {} {middle} {} {} {}", from.x, from.y, from.y, to.y, to.x, to.y)
}

fn node(index: usize, workflow: &Workflow, cells: &[&Run]) -> Markup {
    let (url, detail) = match cells {
        [run] if run.cell.is_none() => (url_of(run), summary(run)),
        _ => {
            let passed = cells.iter().filter(|run| run.passed).count();
            (
                format!("#{}", grid::id(index)),
                format!("{passed} of {} passed", count(cells.len(), "cell")),
            )
        }
    };
    let title = match workflow.after.as_slice() {
        [] => workflow.name.clone(),
        after => format!("{}, after {}", workflow.name, after.join(", ")),
    };
    html! {
        a class={ "stage " (workflow.status.as_ref()) } href=(url) title=(printable(&title)) {
            (mark(workflow.status.as_ref()))
            div { b.line { (printable(&workflow.name)) } small.line { (detail) } }
        }
    }
}
