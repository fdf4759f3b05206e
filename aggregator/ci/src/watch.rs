//! Polls a repository, and records the runs of what was pushed.

use std::error::Error;
use std::io::Write;

use jiff::Timestamp;
use nodewell_runner::attempt::{Interrupt, Subject};
use nodewell_runner::workflow::{self, Event, WorkflowFile};

use crate::plan;
use crate::run::{Run, Status};
use crate::service::{Ci, State};
use crate::settings::{Repo, Settings};
use crate::store;

const SUPERSEDED: &str = "superseded by a newer push";

impl Ci {
    pub(crate) async fn watch(&self, settings: &Settings, repo: &Repo) {
        tracing::info!("watching {} at {}", repo.name, repo.remote);
        loop {
            let problem = self.poll(settings, repo).await.err();
            let problem = problem.map(|error| format!("{}: {error}", repo.name));
            self.set_problem(&format!("runs.repo:{}", repo.name), problem);
            tokio::time::sleep(settings.poll).await;
        }
    }

    /// Refs and their runs are recorded together, so that a crash neither loses nor repeats a push.
    async fn poll(
        &self,
        settings: &Settings,
        repo: &Repo,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let mirror = self.folders.mirror(repo);
        let refs = mirror.update().await?;
        let known = self.state().store.known_refs(&repo.name)?;
        if known.as_ref() == Some(&refs.commits) {
            return Ok(());
        }
        let mut planned = Vec::new();
        for plan::Push { full_ref, old, new } in plan::pushes(known.as_ref(), &refs) {
            let files = workflow::read_commit(&mirror, &new).await?;
            if files.is_empty() {
                tracing::info!("{}: {full_ref} has no .nodewell/workflows/*.yml", repo.name);
            }
            let changed = match &old {
                Some(old) => mirror.changed_paths(old, &new).await,
                None => None,
            };
            let subject = Subject {
                repo: repo.name.clone(),
                event: Event::Push,
                full_ref,
                sha: new,
                merge: None,
            };
            let runs = plan::runs(
                &files,
                &subject,
                &settings.runs.name,
                changed.as_deref(),
                Timestamp::now(),
            );
            runs.iter().for_each(|run| self.log_mistakes(run, &files));
            planned.push((subject, runs));
        }
        let state = self.state();
        state.store.atomically(|| {
            for (subject, runs) in planned {
                record_push(&state, &subject, runs)?;
            }
            state.store.set_known_refs(&repo.name, &refs.commits)
        })?;
        self.queue_changed.notify_one();
        Ok(())
    }

    /// A run whose file is wrong has no attempt, but its log lists every mistake.
    fn log_mistakes(&self, run: &Run, files: &[WorkflowFile]) {
        let file = files.iter().find(|file| file.workflow.name == run.workflow);
        if let (Status::Error, Some(file)) = (run.status, file)
            && let Ok(mut log) = self.folders.append_to_log(run)
        {
            let _ = file.mistakes.iter().try_for_each(|mistake| writeln!(log, "==> {mistake}"));
        }
    }
}

fn record_push(state: &State, subject: &Subject, runs: Vec<Run>) -> store::Result<()> {
    let store = &state.store;
    let recorded = store.runs_of(subject)?;
    let mut older = store.with_status(Status::Running)?;
    older
        .extend(store.with_status(Status::Queued)?.into_iter().chain(store.held_for_credential()?));
    older.retain(|run| {
        (&run.repo, run.event, &run.full_ref) == (&subject.repo, subject.event, &subject.full_ref)
            && run.sha != subject.sha
            && !run.schedule.outlives_newer_push
    });
    for run in runs {
        // A skipped run tests nothing, so the older one is still the only test of its change.
        if run.status != Status::Skipped {
            for old in older.extract_if(.., |old| old.workflow == run.workflow) {
                state.cancel(old, Interrupt::Superseded(SUPERSEDED.to_owned()))?;
            }
        }
        match recorded.iter().find(|old| old.workflow == run.workflow).cloned() {
            None => store.save(&run)?,
            // The ref came back to a commit whose run never got its turn.
            Some(mut old)
                if old.status == Status::Cancelled && old.reason.as_deref() == Some(SUPERSEDED) =>
            {
                old.start_over();
                store.save(&old)?;
            }
            Some(_) => {}
        }
    }
    Ok(())
}
