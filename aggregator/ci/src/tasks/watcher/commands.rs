//! Carries out the commands of one comment, and answers those that it cannot.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Comment, Forge, Pull, markdown};
use nodewell_git::Sha;
use nodewell_workflow::Event;

use super::poll::Poll;
use super::pulls;
use crate::decide::commands::command::{Command, HELP};
use crate::decide::pipelines::Refusal;
use crate::error::{Error, Result};
use crate::handles::{Queue, Runs};
use crate::model::action::Actor;
use crate::model::ids::PullId;
use crate::model::message::Message;
use crate::model::queue_entry::PullChoice;
use crate::source;

/// While git or the forge fails, a command is retried at each poll for this long. Then it is
/// answered with an error.
const RETRY_TIMEOUT: Duration = Duration::from_mins(5);

pub struct Request<'a> {
    pub poll: &'a Poll<'a>,
    pub runs: &'a Runs,
    pub queue: &'a Queue,
    pub pull: &'a Pull,
    pub comment: &'a Comment,
}

enum Outcome {
    Done,
    Answer(String),
    NotYet,
}

impl Request<'_> {
    /// Returns whether the comment has been dealt with. Each command is idempotent.
    pub async fn handle(&self, forge: &dyn Forge, commands: &[Command]) -> Result<bool> {
        let Self { pull, comment, .. } = self;
        if !forge.can_write(&comment.author).await? {
            tracing::info!("{:?} may not give commands on pull {}", comment.author.login, pull.id);
            self.finish(&["Only someone with write access can give commands.".to_owned()], false)
                .await?;
            return Ok(true);
        }
        let mut answers = Vec::new();
        for command in commands {
            match self.carry_out(command).await {
                Ok(Outcome::Done) => {}
                Ok(Outcome::Answer(answer)) => answers.push(answer),
                Ok(Outcome::NotYet) => return Ok(false),
                Err(why @ (Error::Refused(_) | Error::NotFound(_) | Error::Run(_))) => {
                    answers
                        .push(format!("That was not done: {}", markdown::code(&why.to_string())));
                }
                Err(error) if self.is_recent() => return Err(error),
                Err(error) => {
                    tracing::warn!("gave up on a command on pull {}: {error}", pull.id);
                    answers.push("That failed, and the aggregator's log says why.".to_owned());
                }
            }
        }
        self.finish(&answers, true).await?;
        Ok(true)
    }

    async fn carry_out(&self, command: &Command) -> Result<Outcome> {
        let Self { poll, queue, pull, comment, .. } = self;
        let (repo, id) = (&poll.repo.name, PullId::from(&pull.id));
        let (by, head) = (&comment.author.login, Sha::try_from(pull.head.clone())?);
        let (verb, named) = match command {
            Command::Unknown => return Ok(Outcome::Answer(HELP.to_owned())),
            Command::Retry { workflow } => return self.retry(workflow.as_deref()).await,
            Command::Remove if self.is_primary() => {
                return queue.remove(repo, id, by).await.map(|_| Outcome::Done);
            }
            Command::Remove => return Ok(Outcome::Done),
            Command::Queue { commit } => ("queue", commit),
            Command::Approve { commit } => ("approve", commit),
        };
        let cursor = poll.db.read(|store| store.cursor(repo, &id))?;
        if let Err(why) = cursor.pin(pull, comment, named.as_deref()) {
            return Ok(Outcome::Answer(format!(
                "That was not done: {why}. The head is now {head}. \
                 If that is the commit that you have read, write:\n\n{}",
                markdown::block(&format!("/nodewell {verb} {head}"))
            )));
        }
        if matches!(command, Command::Queue { .. }) && self.is_primary() {
            let choice = PullChoice { pull: id, head_sha: Some(head) };
            return queue.add(repo, vec![choice], by).await.map(|_| Outcome::Done);
        }
        // Queueing a commit approves it, so an aggregator without the queue does that much.
        let known = poll.db.read(|store| store.pull(repo, &id))?;
        if known.is_none_or(|known| known.head != head) && self.is_recent() {
            return Ok(Outcome::NotYet);
        }
        queue.approve(repo, id, head, by).await.map(|()| Outcome::Done)
    }

    /// With no name, retries each of the pull's runs that did not pass. A push's run may deploy, so
    /// it must be named.
    async fn retry(&self, named: Option<&str>) -> Result<Outcome> {
        let (Poll { db, repo, .. }, pull) = (self.poll, self.pull);
        let name = named.map(|name| name.trim_start_matches("nodewell/"));
        let (event, workflow) = match name.and_then(|name| name.strip_prefix("push/")) {
            Some(workflow) => (Event::Push, Some(workflow)),
            None => (Event::Pull, name.map(|name| name.trim_start_matches("pull/"))),
        };
        let mut runs = db.read(|store| store.runs_with_head(&repo.name, &pull.head))?;
        runs.retain(|run| {
            run.revision.event == event
                && run.revision.pull().is_none_or(|id| **id == pull.id)
                && workflow.is_none_or(|name| run.workflow == name)
        });
        // Each ref's newest result counts in the commit's status, so each is retried.
        let newest: BTreeMap<_, _> =
            runs.iter().map(|run| ((&run.revision.full_ref, run.name()), run)).collect();
        let red: Vec<_> =
            newest.into_values().filter(|run| !run.is_pending() && !run.has_passed()).collect();
        if event == Event::Pull && !red.is_empty() && self.test_on_newer_base().await? {
            return Ok(Outcome::Done);
        }
        for run in &red {
            let by = Actor::Person(self.comment.author.login.clone());
            match self.runs.retry(&run.id, false, by).await {
                // `HasNotEnded`: an earlier run blocked this one, and its retry has requeued both.
                Ok(_) | Err(Error::Run(Refusal::HasNotEnded(..))) => {}
                Err(error) => return Err(error),
            }
        }
        // Another aggregator may have had something to retry.
        Ok(if red.is_empty() && repo.pulls.peers.is_empty() {
            Outcome::Answer(format!("No such run of {} has ended without passing.", pull.head))
        } else {
            Outcome::Done
        })
    }

    /// Tests the pull on the current base, which may have the fix. Returns whether that made new
    /// runs.
    async fn test_on_newer_base(&self) -> Result<bool> {
        let Poll { mirror, refs, .. } = *self.poll;
        let Some(pull) = source::pulls::from_forge(self.pull.clone()) else { return Ok(false) };
        let Some(base) = refs.commits.get(&*pull.base_ref) else { return Ok(false) };
        mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
        Ok(pulls::record(self.poll, &pull, base).await?.is_new)
    }

    async fn finish(&self, answers: &[String], can_write: bool) -> Result<()> {
        let (repo, pull) = (self.poll.repo.name.clone(), PullId::from(&self.pull.id));
        let (author, comment) = (&self.comment.author.login, self.comment.clone());
        let answer = (!answers.is_empty() && self.is_primary())
            .then(|| Message::comment(&pull, format!("@{author} {}", answers.join("\n\n"))));
        let saving = self.poll.db.write(move |write| {
            let is_told = !can_write && write.cursor(&repo, &pull)?.has_refused_a_stranger;
            answer.filter(|_| !is_told).map(|answer| write.post(&repo, &answer)).transpose()?;
            write.edit_cursor(&repo, &pull, |cursor| {
                cursor.note(&comment);
                cursor.has_refused_a_stranger |= !can_write;
            })
        });
        saving.await
    }

    /// Of several aggregators, the one with the queue answers.
    fn is_primary(&self) -> bool {
        self.poll.repo.pulls.has_queue || self.poll.repo.pulls.peers.is_empty()
    }

    fn is_recent(&self) -> bool {
        Timestamp::now() < self.comment.created_at + RETRY_TIMEOUT
    }
}
