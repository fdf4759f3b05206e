//! Delivers one message, and says whose fault it is if that fails.

use std::time::Duration;

use nodewell_forge::Error::{Denied, NotFound, RateLimited, Rejected};
use nodewell_forge::{Forge, Marked, Place, State, clean_up};

use super::result_command;
use crate::decide::status;
use crate::error::Error;
use crate::model::ids::PullId;
use crate::model::message::{self, Message};
use crate::model::state::Status;
use crate::settings::{Repo, Settings};
use crate::store::{Database, Outgoing};

pub struct Delivery<'a> {
    pub db: &'a Database,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
}

pub struct Failure {
    kind: Kind,
    pub why: String,
    /// How long an outage will last, if that is known.
    pub wait: Option<Duration>,
}

#[derive(PartialEq)]
enum Kind {
    /// Nothing would get through now.
    Outage,
    /// A working forge says that this message is wrong.
    Refusal,
    /// This message did not get through, and others may.
    Other,
}

impl Failure {
    fn new(kind: Kind, why: impl ToString) -> Self {
        Self { kind, why: why.to_string(), wait: None }
    }

    pub fn is_outage(&self) -> bool {
        self.kind == Kind::Outage
    }

    pub fn is_refusal(&self) -> bool {
        self.kind == Kind::Refusal
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Kind::Outage, error)
    }
}

impl Delivery<'_> {
    pub async fn deliver(&self, outgoing: &Outgoing) -> Result<(), Failure> {
        let Self { db, settings, repo } = *self;
        if let Some(forge) = repo.forge.as_deref() {
            return match self.tell(forge, outgoing).await {
                Err(Error::Forge(error)) => Err(blame(forge, error).await),
                told => Ok(told?),
            };
        }
        let Some(command) = &repo.reporting.command else { return Ok(()) };
        let input = db.read(|store| {
            result_command::input(command, store, settings, &repo.name, &outgoing.message)
        })?;
        let Some(input) = input else { return Ok(()) };
        result_command::run(command, &input).await.map_err(|why| Failure::new(Kind::Other, why))
    }

    async fn tell(&self, forge: &dyn Forge, outgoing: &Outgoing) -> Result<(), Error> {
        let (db, id) = (self.db, outgoing.id);
        match &outgoing.message {
            Message::Run { id } => {
                let Some(own) = db.read(|store| store.run(id))? else { return Ok(()) };
                let mut sharing = db.read(|store| store.runs_sharing_status(&own))?;
                for run in sharing.iter_mut().filter(|run| run.status() == Status::Cancelled) {
                    let attempts = db.read(|store| store.attempts(&run.id))?;
                    status::undo_cancelled_retry(run, &attempts);
                }
                let run = &status::deciding_run(&sharing).unwrap_or(own);
                let status = status::of(run, self.settings.link(&run.id));
                forge
                    .set_status(run.revision.head().as_str(), &status::place(run), &status)
                    .await?;
            }
            Message::Queue { pull, head, state, description } => {
                let status = match state {
                    State::Cancelled => withdrawal(forge, pull, description).await?,
                    state => message::queue_status(*state, description),
                };
                forge.set_status(head.as_str(), &Place::Pull(pull.to_string()), &status).await?;
            }
            Message::Comment { pull, text, mark } => {
                db.write(move |write| write.note_sending(id)).await?;
                comment_once(forge, pull, text, mark, outgoing.was_sent).await?;
            }
            Message::AboutCommit { commit, text } => {
                let pull = forge.merged_pull(commit.as_str()).await?;
                let comment = pull.map(|pull| Message::comment(&pull.into(), text.clone()));
                let repo = self.repo.name.clone();
                let saving = db.write(move |write| {
                    comment.map(|comment| write.post(&repo, &comment)).transpose()?;
                    write.remove_outgoing(id)
                });
                saving.await?;
            }
            Message::Landed { pull, landing } => {
                let marked = forge.mark_merged(pull, landing).await?;
                if matches!(marked, Marked::Merged | Marked::Closed) {
                    match clean_up::after_landing(forge, pull, landing).await {
                        Err(refusal @ (Denied(_) | Rejected(_))) => {
                            tracing::warn!("cannot delete the branch of pull {pull}: {refusal}");
                        }
                        done => done?,
                    }
                }
                let comment = message::landing_comment(landing, marked)
                    .map(|text| Message::comment(pull, text));
                let repo = self.repo.name.clone();
                let saving = db.write(move |write| {
                    comment.map(|comment| write.post(&repo, &comment)).transpose()?;
                    write.remove_outgoing(id)
                });
                saving.await?;
            }
        }
        Ok(())
    }
}

/// No forge can delete a status. So the queue's status turns green, unless that would let the pull
/// merge without the queue.
async fn withdrawal(
    forge: &dyn Forge,
    pull: &PullId,
    why: &str,
) -> nodewell_forge::Result<nodewell_forge::Status> {
    let status = message::queue_status(State::Success, &format!("Not queued: {why}"));
    let is_required = match forge.open_pull(pull).await? {
        Some(pull) => forge.requires(&pull, &status.context).await?,
        // A closed pull may be reopened.
        None => true,
    };
    Ok(nodewell_forge::Status {
        state: if is_required { State::Pending } else { State::Success },
        ..status
    })
}

async fn comment_once(
    forge: &dyn Forge,
    pull: &PullId,
    text: &str,
    mark: &str,
    was_sent: bool,
) -> nodewell_forge::Result<()> {
    let signature = message::signature(mark);
    if was_sent && forge.comments(pull).await?.iter().any(|it| it.text.starts_with(&signature)) {
        return Ok(());
    }
    forge.comment(pull, &message::signed(text, mark)).await
}

/// Probes the forge to classify an error, since a token that has lost its access also gets "not
/// found".
async fn blame(forge: &dyn Forge, error: nodewell_forge::Error) -> Failure {
    match forge.check().await {
        Err(limit @ RateLimited { wait }) => {
            Failure { wait: Some(wait), ..Failure::new(Kind::Outage, limit) }
        }
        Err(outage) => Failure::new(Kind::Outage, outage),
        Ok(()) if matches!(error, NotFound(_) | Rejected(_)) => Failure::new(Kind::Refusal, error),
        Ok(()) => Failure::new(Kind::Other, error),
    }
}
