//! Carries out the commands of one comment, and answers those that it cannot.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Comment, Forge, Pull, markdown};
use nodewell_git::Sha;
use nodewell_workflow::Event;

use super::command::{Command, HELP};
use crate::service::Ci;
use crate::settings::Repo;
use crate::{PullChoice, RequestError, store};

/// For so long a command is tried at each poll while git or the forge fails. Then it is answered.
const PATIENCE: Duration = Duration::from_mins(5);

pub struct Order<'a> {
    pub ci: &'a Ci,
    pub repo: &'a Repo,
    pub pull: &'a Pull,
    pub comment: &'a Comment,
}

enum Outcome {
    Done,
    Answer(String),
    NotYet,
}

impl Order<'_> {
    /// Whether the comment has been dealt with. Each command is safe to repeat.
    pub async fn obey(
        &self,
        forge: &dyn Forge,
        commands: &[Command],
    ) -> Result<bool, RequestError> {
        let Self { repo, pull, comment, .. } = self;
        let login = &comment.author.login;
        if !forge.can_write(&comment.author).await? {
            tracing::info!("{}: {login:?} may not give commands on pull {}", repo.name, pull.id);
            self.finish(&["Only someone with write access can give commands.".to_owned()], false)?;
            return Ok(true);
        }
        let mut answers = Vec::new();
        for command in commands {
            match self.carry_out(command).await {
                Ok(Outcome::Done) => {}
                Ok(Outcome::Answer(answer)) => answers.push(answer),
                Ok(Outcome::NotYet) => return Ok(false),
                Err(RequestError::Refused(why) | RequestError::NotFound(why)) => {
                    answers.push(format!("That was not done: {}", markdown::code(&why)));
                }
                Err(error) if self.is_recent() => return Err(error),
                Err(error) => {
                    tracing::warn!("{}: gave up a command on pull {}: {error}", repo.name, pull.id);
                    answers.push("That failed, and the aggregator's log says why.".to_owned());
                }
            }
        }
        self.finish(&answers, true)?;
        Ok(true)
    }

    async fn carry_out(&self, command: &Command) -> Result<Outcome, RequestError> {
        let Self { ci, repo, pull, comment } = self;
        let (by, head) = (&comment.author.login, Sha::try_from(pull.head.clone())?);
        let (verb, named) = match command {
            Command::Unknown => return Ok(Outcome::Answer(HELP.to_owned())),
            Command::Retry { workflow } => return self.retry(workflow.as_deref()),
            Command::Remove if self.is_spokesman() => {
                return ci.queue_remove(&repo.name, &pull.id, by).map(|_| Outcome::Done);
            }
            Command::Remove => return Ok(Outcome::Done),
            Command::Queue { commit } => ("queue", commit),
            Command::Approve { commit } => ("approve", commit),
        };
        let bookmark = ci.state().store.bookmark(&repo.name, &pull.id)?;
        if let Err(why) = bookmark.pin(pull, comment, named.as_deref()) {
            return Ok(Outcome::Answer(format!(
                "That was not done: {why}. The head is now {head}. \
                 If that is the commit that you have read, write:\n\n{}",
                markdown::block(&format!("/nodewell {verb} {head}"))
            )));
        }
        if matches!(command, Command::Queue { .. }) && self.is_spokesman() {
            let choice = PullChoice { pull: pull.id.clone(), head_sha: Some(head) };
            return ci.queue_add(&repo.name, &[choice], by).await.map(|_| Outcome::Done);
        }
        // Queueing a commit approves it, so an aggregator without the queue does that much.
        let known = ci.state().store.pull(&repo.name, &pull.id)?;
        if known.is_none_or(|known| known.head != head) && self.is_recent() {
            return Ok(Outcome::NotYet);
        }
        ci.approve(&repo.name, &pull.id, &head, by).map(|()| Outcome::Done)
    }

    /// With no name, each of the pull's runs that did not pass. A push may deploy, so it must be named.
    fn retry(&self, named: Option<&str>) -> Result<Outcome, RequestError> {
        let Self { ci, repo, pull, .. } = self;
        let name = named.map(|name| name.trim_start_matches("nodewell/"));
        let (event, workflow) = match name.and_then(|name| name.strip_prefix("push/")) {
            Some(workflow) => (Event::Push, Some(workflow)),
            None => (Event::Pull, name.map(|name| name.trim_start_matches("pull/"))),
        };
        let mut runs = ci.state().store.runs_with_head(&repo.name, &pull.head)?;
        runs.retain(|run| {
            run.event == event
                && run.pull.as_ref().is_none_or(|id| *id == pull.id)
                && workflow.is_none_or(|name| run.workflow == name)
        });
        let newest: BTreeMap<_, _> = runs.iter().map(|run| (&run.workflow, run)).collect();
        let mut count = 0;
        for run in newest.into_values().filter(|run| !run.is_pending() && !run.has_passed()) {
            match ci.retry(&run.id) {
                // It was skipped for want of an earlier one, whose retry has started it.
                Ok(_) | Err(RequestError::Refused(_)) => count += 1,
                Err(error) => return Err(error),
            }
        }
        // Another aggregator may have had something to retry.
        Ok(if count == 0 && repo.pulls.peers.is_empty() {
            Outcome::Answer(format!("No such run of {} has ended without passing.", pull.head))
        } else {
            Outcome::Done
        })
    }

    fn finish(&self, answers: &[String], can_write: bool) -> store::Result<()> {
        let Self { ci, repo, pull, comment } = self;
        let store = &ci.state().store;
        store.atomically(|| {
            let is_told =
                !can_write && store.bookmark(&repo.name, &pull.id)?.has_refused_a_stranger;
            if !answers.is_empty() && !is_told && self.is_spokesman() {
                let text = format!("@{} {}", comment.author.login, answers.join("\n\n"));
                store.comment(&repo.name, &pull.id, &text)?;
            }
            store.edit_bookmark(&repo.name, &pull.id, |bookmark| {
                bookmark.last_comment = comment.id;
                bookmark.has_refused_a_stranger |= !can_write;
            })
        })
    }

    /// Of several aggregators, the one with the queue answers.
    fn is_spokesman(&self) -> bool {
        self.repo.pulls.has_queue || self.repo.pulls.peers.is_empty()
    }

    fn is_recent(&self) -> bool {
        Timestamp::now() < self.comment.created_at + PATIENCE
    }
}
