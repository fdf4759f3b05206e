//! `nodewell pipelines`.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use super::common::{print_runs, repo_for_server};
use super::status::{exit_code, status_cell};
use crate::api::pipelines::Pipeline;
use crate::api::refs::short_ref;
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, with_progress};
use crate::text::ago;

const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// The id of a pipeline to show, as the list prints it
    pipeline: Option<String>,
    /// Wait until it ends, then exit 0 if all its runs passed, 1 for a failure, and 2 otherwise
    #[arg(long, requires = "pipeline")]
    wait: bool,
    /// List only the pipelines of this repository, by name or URL
    #[arg(long, conflicts_with = "pipeline")]
    repo: Option<String>,
    /// How many to list
    #[arg(long, default_value = "20", value_name = "N", conflicts_with = "pipeline")]
    limit: u32,
    #[command(flatten)]
    client: ClientFlags,
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        let client = Client::new(&self.client)?;
        let Some(id) = &self.pipeline else {
            let query = (("repo", self.repo.map(repo_for_server)), ("limit", self.limit));
            let answer = client.get(&["pipelines"]).query(&query).answer().await?;
            return answer.print_list("pipelines", print_list).map(|()| ExitCode::SUCCESS);
        };
        let fetch = async {
            loop {
                let answer = client.get(&["pipelines", id]).answer().await?;
                let pipeline: Pipeline = answer.peek()?;
                if !self.wait || pipeline.status.has_ended() {
                    return anyhow::Ok((answer, pipeline));
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let (answer, pipeline) = with_progress("waiting for the pipeline", fetch).await?;
        answer.print(print)?;
        Ok(if self.wait { exit_code(&pipeline.runs) } else { ExitCode::SUCCESS })
    }
}

pub fn print(pipeline: Pipeline) -> io::Result<()> {
    print_list(std::slice::from_ref(&pipeline))?;
    output::line("")?;
    print_runs(&pipeline.runs)
}

fn print_list(pipelines: &[Pipeline]) -> io::Result<()> {
    let row = |it: &Pipeline| {
        let passed = it.runs.iter().filter(|run| run.passed).count();
        [
            Cell::plain(&it.id),
            Cell::plain(format_args!("{} #{}", it.repo, it.number)),
            Cell::plain(it.event.as_ref()),
            Cell::plain(format_args!("{} {}", short_ref(&it.full_ref), it.sha.short())),
            status_cell(it.status),
            Cell::plain(format_args!("{passed} of {}", it.runs.len())),
            Cell::plain(ago(it.created_at)),
        ]
    };
    let headings = ["PIPELINE", "REPO", "EVENT", "COMMIT", "STATUS", "PASSED", "WHEN"];
    output::table(headings, pipelines.iter().map(row))
}
