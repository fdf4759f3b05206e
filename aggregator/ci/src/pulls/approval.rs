//! A stranger's pull runs only at a commit that someone has approved.

use nodewell_git::Sha;

use super::OpenPull;
use crate::RequestError;
use crate::run::Status;
use crate::service::Ci;
use crate::settings::Repo;
use crate::store::{self, Store};

impl Ci {
    /// The caller has made sure that `by` may write to the repository.
    pub fn approve(
        &self,
        repo: &str,
        pull: &str,
        head: &Sha,
        by: &str,
    ) -> Result<(), RequestError> {
        let repo = self.find_pull_repo(repo)?;
        let state = self.state();
        let known = state.store.pull(&repo.name, pull)?.ok_or_else(|| {
            RequestError::NotFound(format!("{} has no open pull {pull:?}", repo.name))
        })?;
        if known.head != *head {
            let now = known.head;
            return Err(RequestError::Refused(format!("pull {pull} is at {now}, not at {head}")));
        }
        state.store.set_approved(&repo.name, pull, head)?;
        tracing::info!("{}: {by} approved pull {pull} at {head}", repo.name);
        self.fetch_now(&repo.name);
        Ok(())
    }

    /// By its name or its URL, if its pulls are watched.
    pub(crate) fn find_pull_repo(&self, given: &str) -> Result<Repo, RequestError> {
        match self.find_repo(given) {
            Some((settings, repo)) if settings.pulls => Ok(repo),
            Some(_) => Err(RequestError::Refused("the aggregator runs without --pulls".to_owned())),
            None => Err(RequestError::NotFound("no such repository is watched".to_owned())),
        }
    }
}

impl OpenPull {
    pub(crate) fn lacks_approval(&self, store: &Store, repo: &Repo) -> store::Result<bool> {
        let is_strangers = self.on_forge.as_ref().is_some_and(|pull| !pull.author_can_write);
        Ok(is_strangers
            && repo.pulls.requires_approval
            && store.approved(&repo.name, &self.id)?.as_ref() != Some(&self.head))
    }
}

/// Lets the runs go whose commit has been approved, or needs that no more.
pub fn release_approved(store: &Store, repo: &Repo, open: &[OpenPull]) -> store::Result<()> {
    for mut run in store.with_status(Status::Queued)? {
        let is_its_pull =
            |pull: &&OpenPull| run.pull.as_ref() == Some(&pull.id) && run.head_sha == pull.head;
        if run.schedule.lacks_approval
            && run.repo == repo.name
            && let Some(pull) = open.iter().find(is_its_pull)
            && !pull.lacks_approval(store, repo)?
        {
            (run.schedule.lacks_approval, run.reason) = (false, None);
            store.save(&run)?;
        }
    }
    Ok(())
}
