//! `nodewell run`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use nodewell_ci::foreground::{self, Finished, LeftOut, Request};
use nodewell_git as git;
use nodewell_runner::spec::Interrupt;
use nodewell_runner::sweep::sweep;
use tokio::sync::watch;

use super::inputs::InputFlags;
use super::status::{exit_code, reason_cell, status_cell};
use super::{keyboard, results};
use crate::api::runs::Run;
use crate::cli::output::{self, Cell};
use crate::settings::executor::ExecutorFlags;
use crate::settings::layers::Given;
use crate::settings::serve::ConfigFlag;
use crate::settings::state_dir::StateDirFlag;
use crate::settings::{repos, secrets};
use crate::signals::StopSignals;
use crate::text::printable;
use crate::wiring::fitness;

#[derive(clap::Args)]
pub struct Args {
    /// Anything that `git clone` takes, or a name from the config file
    repo: String,
    /// A branch, tag, commit, or the ref of a batch [default: the working tree, or a remote's HEAD]
    #[arg(long)]
    rev: Option<String>,
    /// Run this pull request, merged with its base
    #[arg(long, value_name = "ID", conflicts_with = "rev")]
    pull: Option<String>,
    /// Run only this workflow, and those in its `after`
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Run only this cell of that workflow's matrix
    #[arg(long, value_name = "NAME", requires = "workflow")]
    cell: Option<String>,
    /// Open a shell in the sandbox at the step that fails, with no secrets
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    state_dir: StateDirFlag,
    #[command(flatten)]
    executor: ExecutorFlags,
}

impl Args {
    pub async fn execute(mut self, given: &Given) -> anyhow::Result<ExitCode> {
        let tables = &given.load_run(&self.config, &mut self.state_dir, &mut self.executor)?;
        let inputs = self.inputs.into_map()?;
        let repo = repos::find_or_add(&mut repos::from_tables(&tables.repo)?, &self.repo)?;
        let state_dir = self.state_dir.prepare()?;
        // The run gets its own instance id,
        // so that a server on the same directory does not sweep its Job.
        let id = nodewell_base::random_id(12);
        let all_results = state_dir.join("foreground");
        let results = all_results.join(&id);
        let mut settings = self.executor.settings(tables, id, &state_dir, &results).await?;
        settings.bucket.iter_mut().for_each(|bucket| bucket.takes_artifacts = false);
        results::remove_old(&all_results, settings.limits.results);
        let _claim = results::claim(&results).with_context(|| {
            format!("cannot write to {}; pass another --state-dir", state_dir.display())
        })?;
        secrets::make_key(&state_dir)?;
        git::bound_mirrors(&state_dir.join("mirrors"), settings.limits.mirror, &[]);
        let _ = settings.caches.store.evict(settings.caches.limits.total);

        let (interrupter, interrupts) = watch::channel(None);
        let mut signals = StopSignals::listen()?;
        let running = foreground::run(Request {
            repo: &repo,
            revision: self.rev.as_deref(),
            pull: self.pull.as_deref(),
            workflow: self.workflow.as_deref(),
            cell: self.cell.as_deref(),
            inputs: &inputs,
            settings: &settings,
            state_dir: &state_dir,
            results: &results,
            interrupts,
            console: output::log_writer,
            keyboard: self.debug.then_some(keyboard::open),
            host: &fitness::of_this_host,
        });
        let interrupting = async {
            for interrupt in [Interrupt::Cancelled, Interrupt::Aborted] {
                signals.next().await;
                interrupter.send_replace(Some(interrupt("it was interrupted".to_owned())));
            }
            signals.next().await;
        };
        let finished = tokio::select! {
            finished = running => finished?,
            () = interrupting => return Ok(ExitCode::from(2)),
        };
        if let Some(bucket) = &settings.bucket {
            sweep(bucket, &settings.caches.store, None).await;
        }
        let Finished { runs, left_out } = finished;
        let finished: Vec<_> =
            runs.into_iter().map(|(run, archive)| (Run::from(run), archive)).collect();
        // The exit code stands even if this cannot be written.
        let _ = summarise(&finished, &left_out);
        Ok(exit_code(finished.iter().map(|(run, _)| run)))
    }
}

fn summarise(finished: &[(Run, Option<PathBuf>)], left_out: &[LeftOut]) -> std::io::Result<()> {
    let row =
        |(run, _): &(Run, _)| [Cell::plain(run.name()), status_cell(run.status), reason_cell(run)];
    output::line("")?;
    output::table(["WORKFLOW", "STATUS", "REASON"], finished.iter().map(row))?;
    for LeftOut { workflow, why } in left_out {
        output::line(printable(&format!("{workflow} was not run: {why}")))?;
    }
    for (run, artifacts) in finished {
        if let Some(archive) = artifacts {
            output::line(format_args!(
                "artifacts of {}: {}",
                printable(&run.name()),
                archive.display()
            ))?;
        }
    }
    Ok(())
}
