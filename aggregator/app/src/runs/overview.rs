//! The newest runs on the first page.

use maud::{Markup, html};
use nodewell_ci::{Ci, Filter, Run};

use super::commands::short_ref;
use crate::dashboard::badge;
use crate::output::ago;

const MOST_ROWS: usize = 50;

pub fn render(ci: &Ci) -> Markup {
    html! {
        h2 { "Runs" }
        @match ci.runs(Filter::default(), None, MOST_ROWS) {
            Err(error) => p.banner { (error) },
            Ok(runs) if runs.is_empty() && ci.has_repos() => p.muted {
                "None yet. Push a commit that has a " code { ".nodewell/workflows/NAME.yml" } "."
            },
            Ok(runs) if runs.is_empty() => p.muted {
                "No repository is watched. To watch one, start " code { "nodewell serve REPO" } "."
            },
            Ok(runs) => table {
                tr { th { "Workflow" } th { "Status" } th { "Commit" } th { "Node" } th { "When" } th { "Reason" } }
                @for run in &runs { (row(run)) }
            },
        }
    }
}

fn row(run: &Run) -> Markup {
    html! {
        tr {
            td { a href={ "api/v1/runs/" (run.id) "/log" } { (run.workflow) } " " span.muted { (run.repo) } }
            td { (badge(run.status.as_str())) }
            td { (short_ref(&run.full_ref)) " " code.muted { (run.sha.short()) } }
            td { (run.node.as_deref().unwrap_or_default()) }
            td.muted { (ago(run.started_at.unwrap_or(run.created_at))) }
            td.prose {
                @if let Some(cause) = run.cause { strong { (cause.as_str()) ": " } }
                (run.reason.as_deref().unwrap_or_default())
            }
        }
    }
}
