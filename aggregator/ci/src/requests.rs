//! What an operator can ask for: retry, cancel, and starting an `asked` run.

use std::sync::Arc;

use jiff::Timestamp;
use nodewell_git::{self as git, Remote};
use nodewell_runner::spec::{Interrupt, Revision};
use nodewell_runner::workflows;
use nodewell_workflow::Event;

use crate::plan;
use crate::run::{Hold, Run, Status};
use crate::service::{Ci, State};
use crate::settings::{Repo, Settings};
use crate::store::{self, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("{0}")]
    NotFound(String),
    /// It makes no sense as things stand.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Git(#[from] git::Error),
    #[error(transparent)]
    Forge(#[from] nodewell_forge::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Ci {
    pub fn retry(&self, id: &str) -> Result<Run, RequestError> {
        let state = self.state();
        let mut run = find(&state.store, id)?;
        if !run.status.has_ended() {
            return Err(RequestError::Refused(format!(
                "run {id} is still {}",
                run.status.as_str()
            )));
        }
        if self.find_repo(&run.repo).is_none() {
            return Err(RequestError::Refused(format!("{} is no longer watched", run.repo)));
        }
        state.store.atomically(|| start_over(&state.store, &mut run))?;
        self.queue_changed.notify_one();
        Ok(run)
    }

    /// A run that has started ends a moment later, once its step is dead and `stop` has run.
    pub fn cancel(&self, id: &str) -> Result<Run, RequestError> {
        let state = self.state();
        let run = find(&state.store, id)?;
        if !run.is_pending() {
            return Err(RequestError::Refused(format!(
                "run {id} has ended as {}",
                run.status.as_str()
            )));
        }
        let run =
            state.cancel(run, Interrupt::Cancelled("the operator cancelled it".to_owned()))?;
        self.queue_changed.notify_one();
        Ok(run)
    }

    /// Starts a workflow on the tip of a ref, and those in its `after` that have not passed there.
    pub async fn ask(
        &self,
        repo: &str,
        name: &str,
        ref_name: Option<&str>,
    ) -> Result<Run, RequestError> {
        use RequestError::{NotFound, Refused};

        let (settings, repo) = self
            .find_repo(repo)
            .ok_or_else(|| NotFound("no such repository is watched".to_owned()))?;
        let mirror = self.folders.mirror(&repo);
        let refs = mirror.update().await?;
        let ref_name = ref_name.or(refs.likeliest_branch()).unwrap_or("HEAD");
        let (full_ref, sha) = refs
            .find(ref_name)
            .ok_or_else(|| NotFound(format!("{} has no branch or tag {ref_name:?}", repo.name)))?;
        let files = workflows::read_commit(&mirror, &sha).await?;
        let subject = Revision { repo: repo.name, event: Event::Asked, full_ref, sha, merge: None };

        let mut runs = Vec::new();
        for file in plan::with_prerequisites(&files, name) {
            if let Some(mistake) = file.first_error() {
                return Err(Refused(mistake.as_reason()));
            }
            let run =
                plan::runs([file], &subject, &settings.runs.name, None, Timestamp::now()).pop();
            runs.push(run.ok_or_else(|| {
                let (path, full_ref) = (&file.path, &subject.full_ref);
                Refused(match file.workflow.is_for_runner(&settings.runs.name) {
                    true => format!("{path} has no `on.asked` that matches {full_ref}"),
                    false => format!("{path} is for other `runners`"),
                })
            })?);
        }

        let state = self.state();
        let recorded = state.store.runs_of(&subject)?;
        state.store.atomically(|| {
            for run in &mut runs {
                match recorded.iter().find(|old| old.workflow == run.workflow) {
                    None => state.store.save(run)?,
                    Some(old) => *run = old.clone(),
                }
                if run.status.has_ended() && (run.workflow == name || !run.has_passed()) {
                    start_over(&state.store, run)?;
                }
            }
            Ok(())
        })?;
        self.queue_changed.notify_one();
        runs.pop().ok_or_else(|| NotFound(plan::no_such_workflow(&files, name)))
    }

    /// By its name or its URL.
    pub(crate) fn find_repo(&self, given: &str) -> Option<(Arc<Settings>, Repo)> {
        let settings = self.settings.borrow().clone()?;
        let by_url = || {
            let remote = Remote::try_from(given.to_owned()).ok()?;
            settings.repos.iter().find(|repo| repo.remote.is_same_repository(&remote))
        };
        let repo = settings.repo(given).or_else(by_url)?.clone();
        Some((settings, repo))
    }
}

impl State {
    pub(crate) fn cancel(&self, mut run: Run, interrupt: Interrupt) -> store::Result<Run> {
        let reason = Some(interrupt.reason().to_owned());
        match self.running.get(&run.id) {
            Some(running) => {
                (run.schedule.cancellation, run.schedule.is_wanted_back) = (reason, false);
                running.interrupt(interrupt);
            }
            None => run.end(Status::Cancelled, reason, Timestamp::now()),
        }
        self.store.save(&run)?;
        Ok(run)
    }
}

fn find(store: &Store, id: &str) -> Result<Run, RequestError> {
    store.run(id)?.ok_or_else(|| RequestError::NotFound(format!("there is no run {id:?}")))
}

/// The runs that were skipped for want of this one get their chance again too.
fn start_over(store: &Store, run: &mut Run) -> store::Result<()> {
    run.start_over();
    store.save(run)?;
    for mut sibling in store.runs_of(&run.subject())? {
        if sibling.schedule.hold == Some(Hold::After) {
            sibling.start_over();
            store.save(&sibling)?;
        }
    }
    Ok(())
}
