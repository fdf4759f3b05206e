//! The commands that reach a running aggregator.

use std::io::stdout;
use std::process::ExitCode;

use bytesize::ByteSize;

use super::common::{print_runs, repo_for_server};
use super::inputs::InputFlags;
use super::logs::{self, copy_out};
use super::pipelines;
use super::status::status_cell;
use crate::api::runs::{Action, Artifact, AttemptChoice, NewRun, RetryOptions, Run, RunDetail};
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, Format};
use crate::text::{ago, printable};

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
        /// Follow the log until the run ends, then exit 0 if it passed, 1 for a failure,
        /// and 2 otherwise
        #[arg(long, short)]
        follow: bool,
    },
    /// Show a run's failed tests, and what their history says of each
    Tests {
        #[command(flatten)]
        target: Target,
        /// The number of the attempt [default: the last]
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// Retry a run that has ended
    Retry {
        #[command(flatten)]
        target: Target,
        /// Retry a deploy even though a newer run has replaced it
        #[arg(long)]
        force: bool,
    },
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
        inputs: InputFlags,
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
        /// The number of the attempt [default: the last]
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// The run's id, as `nodewell runs` shows it
    run: String,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Args, serde::Serialize)]
pub struct Filter {
    /// List only the runs of this repository, by name or URL
    #[arg(long)]
    repo: Option<String>,
    /// List only the runs of this workflow
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// List only the runs of this branch or tag, or of a ref such as pull/7/head
    #[arg(long = "ref", value_name = "REF")]
    #[serde(rename = "ref")]
    ref_name: Option<String>,
    /// List only the runs with this status
    #[arg(long)]
    status: Option<String>,
    /// List only the runs with an attempt on this node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// List only the runs that match every word, by branch, #pull, commit, subject,
    /// author or YYYY-MM-DD
    #[arg(long, value_name = "TEXT")]
    #[serde(rename = "q")]
    search: Option<String>,
    /// How many to list
    #[arg(long, default_value = "100", value_name = "N")]
    limit: u32,
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Runs { run: None, mut filter, client } => {
                filter.repo = filter.repo.map(repo_for_server);
                let answer = Client::new(&client)?.get(&["runs"]).query(&filter).answer().await?;
                answer.print_list("runs", print_runs)?;
            }
            Self::Runs { run: Some(id), client, .. } => {
                Client::new(&client)?.get(&["runs", &id]).answer().await?.print(print_detail)?;
            }
            Self::Logs { target: Target { run, client }, follow } => {
                return logs::print(&Client::new(&client)?, &run, follow).await;
            }
            Self::Tests { target: Target { run, client }, attempt } => {
                let (client, choice) = (Client::new(&client)?, AttemptChoice { attempt });
                let answer = client.get(&["runs", &run, "tests"]).query(&choice).answer().await?;
                answer.print(super::test_results::print)?;
            }
            Self::Retry { target, force } => {
                target.change("retry", &RetryOptions { force }).await?
            }
            Self::Cancel(target) => target.change("cancel", &()).await?,
            Self::Start { repo, workflow, ref_name, inputs, client } => {
                let (repo, inputs) = (repo_for_server(repo), inputs.into_map()?);
                start(&Client::new(&client)?, &NewRun { repo, workflow, ref_name, inputs }).await?
            }
            Self::Artifacts { target, path, tar, attempt } => {
                target.artifacts(path, tar, &AttemptChoice { attempt }).await?
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Target {
    async fn change(&self, action: &str, options: &impl serde::Serialize) -> anyhow::Result<()> {
        let answer = Client::new(&self.client)?
            .post(&["runs", &self.run, action])
            .query(options)
            .answer()
            .await?;
        answer.print(|run| print_runs(&[run]))
    }

    async fn artifacts(
        &self,
        path: Option<String>,
        as_tar: bool,
        choice: &AttemptChoice,
    ) -> anyhow::Result<()> {
        let (client, id) = (Client::new(&self.client)?, self.run.as_str());
        match path {
            _ if as_tar => {
                copy_out(client.get(&["runs", id, "artifacts.tar"]).query(choice), stdout()).await
            }
            Some(path) => {
                copy_out(client.get(&["runs", id, "artifacts", &path]).query(choice), stdout())
                    .await
            }
            None => {
                let answer = client.get(&["runs", id, "artifacts"]).query(choice).answer().await?;
                answer.print_list("artifacts", print_artifacts)
            }
        }
    }
}

async fn start(client: &Client, new: &NewRun) -> anyhow::Result<()> {
    let answer = client.post(&["runs"]).body(new).answer().await?;
    let run: Run = answer.peek()?;
    // A matrix starts several runs, so the whole pipeline is printed.
    if run.cell.is_some() && client.format == Format::Text {
        return Ok(pipelines::print(client.get(&["pipelines", &run.pipeline]).read().await?)?);
    }
    answer.print(|run| print_runs(&[run]))
}

fn print_detail(detail: RunDetail) -> std::io::Result<()> {
    let run = &detail.run;
    print_runs(std::slice::from_ref(run))?;
    output::line(format_args!("\npipeline: {}", printable(&run.pipeline)))?;
    for (kind, text) in [("subject", &run.subject), ("author", &run.author)] {
        text.iter().try_for_each(|text| output::line(printable(&format!("{kind}: {text}"))))?;
    }
    for Action { action, by, at } in &detail.actions {
        output::line(printable(&format!("{action}: by {by}, {}", ago(*at))))?;
    }
    for (kind, values) in [("matrix", &run.matrix), ("input", &run.inputs)] {
        for (name, value) in values {
            output::line(printable(&format!("{kind}: {name}={value}")))?;
        }
    }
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

fn print_artifacts(artifacts: &[Artifact]) -> std::io::Result<()> {
    let row = |it: &Artifact| [Cell::plain(&it.path), Cell::plain(ByteSize(it.size_bytes))];
    output::table(["PATH", "SIZE"], artifacts.iter().map(row))
}
