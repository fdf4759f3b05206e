//! The commands that reach a running aggregator.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;
use nodewell_ci::{Run, Status};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;

use super::status::{exit_code, reason_cell, status_cell};
use crate::api::refs::{full_ref, short_ref};
use crate::api::runs::{ArtifactList, Asked, RunDetail, RunList};
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, Format};
use crate::text::ago;

const QUEUE_POLL: Duration = Duration::from_millis(300);

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the newest runs, or show one with its attempts, steps and usage
    Runs {
        run: Option<String>,
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        client: ClientFlags,
    },
    /// Print a run's log
    Logs {
        #[command(flatten)]
        target: Target,
        /// Go on until the run ends, then exit 0 for success, 1 for failure, 2 otherwise
        #[arg(long, short)]
        follow: bool,
    },
    /// Queue a run that has ended again
    Retry(Target),
    /// End a queued or running run
    Cancel(Target),
    /// Start a workflow that has `on: asked`
    Start {
        /// A watched repository's name or URL
        repo: String,
        workflow: String,
        /// A branch or tag [default: the default branch]
        #[arg(long = "ref", value_name = "REF")]
        ref_name: Option<String>,
        #[command(flatten)]
        client: ClientFlags,
    },
    /// List a run's artifacts, or write one to stdout
    Artifacts {
        #[command(flatten)]
        target: Target,
        /// The file to write to stdout
        path: Option<String>,
        /// Write all of them to stdout, as a tar archive
        #[arg(long, conflicts_with = "path")]
        tar: bool,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// Its id, as `nodewell runs` shows it
    run: String,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Args, serde::Serialize)]
pub struct Filter {
    /// Only this repository's, by name or URL
    #[arg(long)]
    repo: Option<String>,
    /// Only this workflow's
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Only those of this branch, or of a ref such as tags/v1
    #[arg(long = "ref", value_name = "REF", value_parser = |name: &str| anyhow::Ok(full_ref(name)))]
    #[serde(rename = "ref")]
    full_ref: Option<String>,
    /// Only those with this status
    #[arg(long)]
    status: Option<String>,
    /// Only those with an attempt on this node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// How many to list
    #[arg(long, default_value = "100", value_name = "N")]
    limit: u32,
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Runs { run: None, filter, client } => {
                let list = |it: &Client| it.request(Method::GET, &["runs"]).query(&filter);
                show(&client, list, |list: RunList| print_runs(&list.runs)).await?;
            }
            Self::Runs { run: Some(id), client, .. } => {
                show(&client, |it| it.request(Method::GET, &["runs", &id]), print_detail).await?;
            }
            Self::Logs { target, follow } => return target.print_log(follow).await,
            Self::Retry(target) => target.change("retry").await?,
            Self::Cancel(target) => target.change("cancel").await?,
            Self::Start { repo, workflow, ref_name, client } => {
                let repo = repo_for_server(repo);
                let ask = |it: &Client| {
                    it.request(Method::POST, &["runs"]).json(&Asked { repo, workflow, ref_name })
                };
                show(&client, ask, |run| print_runs(&[run])).await?;
            }
            Self::Artifacts { target, tar: true, .. } => {
                target.copy_out(&["artifacts.tar"], false, stdout()).await?
            }
            Self::Artifacts { target, path: Some(path), .. } => {
                target.copy_out(&["artifacts", &path], false, stdout()).await?
            }
            Self::Artifacts { target: Target { run, client }, .. } => {
                show(
                    &client,
                    |it| it.request(Method::GET, &["runs", &run, "artifacts"]),
                    print_artifacts,
                )
                .await?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Target {
    async fn change(&self, action: &str) -> anyhow::Result<()> {
        let post = |it: &Client| it.request(Method::POST, &["runs", &self.run, action]);
        show(&self.client, post, |run| print_runs(&[run])).await
    }

    async fn print_log(&self, follow: bool) -> anyhow::Result<ExitCode> {
        let client = Client::new(&self.client)?;
        if follow {
            self.wait_for_start(&client).await?;
        }
        if self.client.output.format == Format::Json {
            let request = client
                .request(Method::GET, &["runs", &self.run, "log"])
                .query(&[("follow", follow)]);
            let log = client.send(request).await?.bytes();
            let log = output::with_progress("reading the log", log).await?;
            output::json(
                &serde_json::json!({ "id": self.run, "log": String::from_utf8_lossy(&log) }),
            )?;
        } else {
            // If the reader has gone, the exit code must still be the run's.
            let copied = self.copy_out(&["log"], follow, output::log_writer()).await;
            copied.or_else(
                |error| if output::is_closed_pipe(&error) { Ok(()) } else { Err(error) },
            )?;
        }
        if !follow {
            return Ok(ExitCode::SUCCESS);
        }
        Ok(exit_code(self.fetch(&client).await?.status).into())
    }

    async fn fetch(&self, client: &Client) -> anyhow::Result<Run> {
        Ok(client.send(client.request(Method::GET, &["runs", &self.run])).await?.json().await?)
    }

    /// Shows what a run that has no log yet waits for.
    async fn wait_for_start(&self, client: &Client) -> anyhow::Result<()> {
        let mut run = self.fetch(client).await?;
        while run.status == Status::Queued && run.attempts == 0 {
            let change = async {
                loop {
                    tokio::time::sleep(QUEUE_POLL).await;
                    let now = self.fetch(client).await?;
                    if (now.status, &now.reason) != (run.status, &run.reason) {
                        return anyhow::Ok(now);
                    }
                }
            };
            run = output::with_progress(run.reason.as_deref().unwrap_or("queued"), change).await?;
        }
        Ok(())
    }

    async fn copy_out(
        &self,
        path: &[&str],
        follow: bool,
        mut out: impl Write,
    ) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        let request = client.request(Method::GET, &[&["runs", &self.run], path].concat());
        let mut response = client.send(request.query(&[("follow", follow)])).await?;
        while let Some(chunk) = response.chunk().await.context("the aggregator went away")? {
            out.write_all(&chunk).and_then(|()| out.flush())?;
        }
        Ok(())
    }
}

/// The server has another working directory.
pub(super) fn repo_for_server(repo: String) -> String {
    let path = std::fs::canonicalize(&repo).ok().filter(|_| repo.starts_with('.'));
    path.map_or(repo, |path| path.to_string_lossy().into_owned())
}

/// Prints the answer as it came, or as text.
pub(super) async fn show<T: DeserializeOwned>(
    flags: &ClientFlags,
    request: impl FnOnce(&Client) -> RequestBuilder,
    as_text: impl FnOnce(T) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let client = Client::new(flags)?;
    let answer: serde_json::Value = client.send(request(&client)).await?.json().await?;
    match flags.output.format {
        Format::Json => output::json(&answer),
        Format::Text => Ok(as_text(serde_json::from_value(answer)?)?),
    }
}

fn print_runs(runs: &[Run]) -> std::io::Result<()> {
    let row = |run: &Run| {
        [
            Cell::plain(&run.id),
            Cell::plain(&run.repo),
            Cell::plain(&run.workflow),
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

fn print_detail(detail: RunDetail) -> std::io::Result<()> {
    print_runs(&[detail.run])?;
    let rows = detail.attempt_history.iter().map(|attempt| {
        [
            Cell::plain(attempt.number),
            status_cell(attempt.status),
            Cell::plain(attempt.node.as_deref().unwrap_or_default()),
            Cell::plain(attempt.started_at.map(ago).unwrap_or_default()),
            Cell::plain(attempt.reason.as_deref().unwrap_or_default()),
        ]
    });
    output::line("")?;
    output::table(["ATTEMPT", "STATUS", "NODE", "WHEN", "REASON"], rows)?;
    super::report::print(&detail.attempt_history, &detail.hints)
}

fn print_artifacts(list: ArtifactList) -> std::io::Result<()> {
    let rows = list
        .artifacts
        .iter()
        .map(|it| [Cell::plain(&it.path), Cell::plain(ByteSize(it.size_bytes))]);
    output::table(["PATH", "SIZE"], rows)
}
