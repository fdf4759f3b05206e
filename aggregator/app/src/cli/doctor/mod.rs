//! `nodewell doctor`: checks what `serve` needs, and says how to fix each problem.
//! It leaves nothing behind.

mod aggregator;
mod cluster;
mod finding;
mod host;
mod repos;
mod settings;
mod store;

use std::process::ExitCode;

use nodewell_proto::Grade;

use self::finding::Finding;
use crate::cli::output::{self, Cell, Format, FormatFlag, with_progress};
use crate::settings::layers::Given;
use crate::settings::serve;

#[derive(clap::Args)]
#[group(id = "doctor")]
pub struct Args {
    #[command(flatten)]
    output: FormatFlag,
    #[command(flatten, next_help_heading = "The flags of `serve`")]
    serve: serve::Flags,
}

impl Args {
    pub async fn execute(self, given: &Given) -> anyhow::Result<ExitCode> {
        let (flags, tables) = &given.load_serve(&self.serve)?;
        let serve::Flags { state_dir, runs, .. } = flags;
        let (path, repos, executor) = (state_dir.path()?, runs.repos(tables), &runs.executor);
        let has_repos = !repos.as_ref().is_ok_and(Vec::is_empty);
        let refused = settings::check(flags, tables, repos.as_deref().ok());
        let checking = async {
            tokio::join!(
                cluster::check(runs, tables, has_repos),
                repos::check(repos, runs.pulls),
                aggregator::check(state_dir),
                store::check(tables.store.as_ref(), executor),
            )
        };
        let (cluster, repos, aggregator, store) = with_progress("checking", checking).await;
        let findings = [host::check(&path, executor), cluster, store, repos, aggregator];
        let findings: Vec<_> = refused.into_iter().chain(findings.into_iter().flatten()).collect();
        let grade = findings.iter().map(|finding| finding.grade).fold(Grade::Pass, Grade::max);
        match self.output.format {
            Format::Json => {
                output::json(&serde_json::json!({ "grade": grade, "findings": findings }))?
            }
            Format::Text => print(&findings)?,
        }
        Ok(ExitCode::from(match grade {
            Grade::Fail => 2,
            Grade::Warn => 1,
            _ => 0,
        }))
    }
}

fn print(findings: &[Finding]) -> std::io::Result<()> {
    let rows = findings.iter().flat_map(|Finding { topic, grade, summary, advice }| {
        let row = [output::coloured(grade), Cell::plain(topic), Cell::plain(summary)];
        let remedy = ["", "", &format!("→ {advice}")].map(Cell::plain);
        std::iter::once(row).chain((!advice.is_empty()).then_some(remedy))
    });
    output::table(["GRADE", "TOPIC", "FINDING"], rows)
}
