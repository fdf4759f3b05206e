//! Drives the pipelines' state machine in memory, with one attempt for each run.

use std::io::{self, Write};

use async_trait::async_trait;
use jiff::Timestamp;
use nodewell_runner::attempt::Ended;
use nodewell_runner::checkout::Checkouts;
use nodewell_runner::spec::{Keyboard, Observer, SandboxId};
use nodewell_runner::{Fault, Log};

use super::choose;
use super::request::{Finished, Request};
use crate::decide::blame::Classification;
use crate::decide::pipelines::{self, Ending, Input, Plan, Supplies};
use crate::decide::placement::{self, World};
use crate::error::{Error, Result};
use crate::files::Files;
use crate::model::fitness::Fitness;
use crate::model::pipeline::Pipeline;
use crate::model::repository::Repository;
use crate::model::run::Run;
use crate::model::state::{Cancellation, Cause, End};
use crate::tasks::attempt::Execution;

/// Prints each run's log as it comes. An error means that no further run was started.
pub async fn run(request: Request<'_>) -> Result<Finished> {
    let files = Files::new(request.state_dir, request.results);
    let (plans, left_out) = choose::plans(&request, &files.mirror(request.repo)).await?;
    let (checkouts, mut runs) = (Checkouts::new(files.checkouts()), Vec::new());
    for plan in plans {
        runs.extend(run_pipeline(&request, &files, &checkouts, plan).await?.runs);
    }
    let with_artifacts = |run: Run| {
        let archive = files.archive_of(&run.id, run.attempts).map(|it| files.archive(&it));
        (run, archive)
    };
    Ok(Finished { runs: runs.into_iter().map(with_artifacts).collect(), left_out })
}

async fn run_pipeline(
    request: &Request<'_>,
    files: &Files,
    checkouts: &Checkouts,
    plan: Plan,
) -> Result<Pipeline> {
    let (key, planned) = (plan.revision.key(), plan.runs.clone());
    let mut repository = Repository::default();
    let mut apply = |input| -> Result<Pipeline> {
        pipelines::handle(&mut repository, &key, input, Timestamp::now())?;
        Ok(repository.refs[&key].pipelines[0].clone())
    };
    let mut pipeline = apply(Input::Planned(plan))?;
    while let Some(index) = pipeline.runs.iter().position(|run| run.obstacle().is_some()) {
        let id = pipeline.runs[index].id.clone();
        if let Some(end) = objection(request, &pipeline.runs[index]) {
            pipeline = apply(match end {
                End::Cancelled(why) => {
                    Input::Cancel { runs: planned.iter().map(|it| it.id.clone()).collect(), why }
                }
                end => Input::GiveUp { run: id, end },
            })?;
            continue;
        }
        let sandbox_id = SandboxId::generate();
        pipeline = apply(Input::Start { run: id.clone(), sandbox: sandbox_id.to_string() })?;
        let file = files.append_to_log(&id);
        let file =
            file.map_err(|error| Error::Refused(format!("cannot write the log: {error}")))?;
        let log =
            &Log::new(Echo { file, console: (request.console)() }, request.settings.limits.log);
        let run = &pipeline.runs[index];
        let execution = Execution {
            run,
            job: planned[index].job.clone().ok_or_else(|| Fault::code("its file has an error")),
            supplies: Supplies::of(&pipeline, run),
            repo: request.repo,
            is_local_run: request.repo.remote.is_working_copy(),
            settings: request.settings,
            files,
            checkouts,
            sandbox_id,
            log,
            observer: &Console(request.keyboard),
            interrupts: request.interrupts.clone(),
        };
        let Ended { result, exports, .. } = execution.run().await;
        let found = Classification { is_worth_retrying: false, ..Classification::plain(&result) };
        let verdict = found.verdict(files.archive_of(&id, 1), exports);
        let ending = Ending { verdict, node: None, is_sandbox_gone: true, retries: 0 };
        pipeline = apply(Input::AttemptEnded { run: id, ending })?;
    }
    Ok(pipeline)
}

/// Why the run ends without an attempt. On a cluster the scheduler sees to its `needs`.
fn objection(request: &Request<'_>, run: &Run) -> Option<End> {
    if let Some(interrupt) = &*request.interrupts.borrow() {
        return Some(End::Cancelled(Cancellation::Described {
            reason: interrupt.reason().to_owned(),
        }));
    }
    if run.rules.needs.is_empty() || request.settings.executor.is_cluster() {
        return None;
    }
    let host = &request.settings.host;
    let fitness = &Fitness { nodes: [(host.clone(), (request.host)())].into(), own_host: None };
    let (records, policy) = &Default::default();
    let world = World { fitness, records, policy, host: Some(host), now: Timestamp::now() };
    let wanted = placement::Request { needs: run.rules.needs.clone(), ..Default::default() };
    let obstacle = placement::place(&world, &wanted).placement.obstacle?;
    Some(End::Error { cause: Cause::Infrastructure, reason: obstacle.reason })
}

/// Writes to the file and to the console. A reader that has gone does not end the run.
struct Echo {
    file: std::fs::File,
    console: Box<dyn Write + Send>,
}

impl Write for Echo {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.console.write_all(bytes);
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let _ = self.console.flush();
        Ok(())
    }
}

/// This observer records nothing, since the log already shows everything.
struct Console(Option<fn() -> Keyboard>);

#[async_trait]
impl Observer for Console {
    fn keyboard(&self) -> Option<Keyboard> {
        self.0.map(|open| open())
    }

    async fn irreversible(&self, _: &str) -> std::result::Result<(), Fault> {
        Ok(())
    }
}
