//! What the commands about runs, pipelines and the queue share.

use super::status::{reason_cell, status_cell};
use crate::api::refs::short_ref;
use crate::api::runs::Run;
use crate::cli::output::{self, Cell};
use crate::text::ago;

/// Makes a relative path absolute, since the server has another working directory.
pub(super) fn repo_for_server(repo: String) -> String {
    let path = std::fs::canonicalize(&repo).ok().filter(|_| repo.starts_with('.'));
    path.map_or(repo, |path| path.to_string_lossy().into_owned())
}

pub(super) fn print_runs(runs: &[Run]) -> std::io::Result<()> {
    let row = |run: &Run| {
        [
            Cell::plain(&run.id),
            Cell::plain(&run.repo),
            Cell::plain(run.name()),
            Cell::plain(format_args!("{} {}", short_ref(&run.full_ref), run.sha.short())),
            status_cell(run.status),
            Cell::plain(ago(run.started_at.unwrap_or(run.created_at))),
            reason_cell(run),
        ]
    };
    output::table(
        ["RUN", "REPO", "WORKFLOW", "COMMIT", "STATUS", "WHEN", "REASON"],
        runs.iter().map(row),
    )
}
