//! A matrix as a table: one variable across, and the others down.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::api::pipelines::Workflow;
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::dashboard::runs::{took, url_of};
use crate::dashboard::widgets::{badge, mark};
use crate::text::printable;

/// A variable with more values than this goes into the rows.
const MAX_COLUMNS: usize = 8;

/// The HTML id of the card of the workflow with this index.
pub fn id(index: usize) -> String {
    format!("matrix-{index}")
}

pub fn card(index: usize, workflow: &Workflow, cells: &[&Run]) -> Markup {
    let names: BTreeSet<_> = cells.iter().flat_map(|run| run.matrix.keys()).collect();
    let values = |name: &String| distinct(cells.iter().map(|run| value(run, name)));
    let rows_without = |across: Option<&String>| {
        let down: Vec<_> = names.iter().copied().filter(|&name| Some(name) != across).collect();
        (distinct(cells.iter().map(|run| heads(run, &down))), down)
    };
    // Choose the densest table, since a variable that only follows another would give a diagonal.
    let fits = names.iter().copied().filter(|name| (2..=MAX_COLUMNS).contains(&values(name).len()));
    let across = fits.min_by_key(|&name| {
        let columns = values(name).len();
        (columns * rows_without(Some(name)).0.len(), columns)
    });
    let (columns, (rows, down)) = (across.map_or(vec![""], values), rows_without(across));
    let is_at = |run: &Run, row: &[&str], column: &str| {
        across.is_none_or(|name| value(run, name) == column) && heads(run, &down) == row
    };
    html! {
        section.card id=(id(index)) {
            header { h2 { (printable(&workflow.name)) " " (badge(workflow.status.as_ref())) } }
            div.scroll { table.matrix {
                thead { tr {
                    @for name in &down { th scope="col" { (printable(name)) } }
                    @for column in &columns {
                        th scope="col" { @if let Some(name) = across { (printable(name)) " " b { (printable(column)) } } }
                    }
                    td {}
                } }
                tbody { @for row in &rows { tr {
                    @for head in row { th scope="row" { (printable(head)) } }
                    @for column in &columns {
                        td { @for run in cells.iter().filter(|run| is_at(run, row, column)) { (cell(run)) } }
                    }
                    td {}
                } } }
            } }
        }
    }
}

fn cell(run: &Run) -> Markup {
    let reason = run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    html! {
        a class={ "cell " (run.status.as_ref()) } href=(url_of(run)) title=(printable(&(run.name() + &reason))) {
            (mark(run.status.as_ref())) (summary(run))
        }
    }
}

/// The run's status or its duration, in a word or two.
pub fn summary(run: &Run) -> String {
    match (run.status, run.started_at) {
        (Status::Skipped, _) if !run.passed => "blocked".to_owned(),
        (Status::Success | Status::Failure | Status::Running, Some(_)) => {
            took(run.started_at, run.finished_at)
        }
        (status, _) => status.as_ref().to_owned(),
    }
}

/// A cell from `include` may lack a variable.
fn value<'a>(run: &'a Run, name: &str) -> &'a str {
    run.matrix.get(name).map_or("", String::as_str)
}

fn heads<'a>(run: &'a Run, names: &[&String]) -> Vec<&'a str> {
    names.iter().map(|name| value(run, name)).collect()
}

/// Drops duplicates and keeps the order, which is that of the workflow file.
fn distinct<T: Clone + Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
