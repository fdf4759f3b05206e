//! Delivers the outbox. Each repository has a task, so that one forge's outage delays no other.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Error, Forge, Place};
use tokio::time::sleep;

use super::message::{self, Message};
use super::status;
use crate::service::Ci;
use crate::settings::Repo;
use crate::store::{self, Letter, StoreError};

const ALARM: &str = "runs.outbox:";
const TICK: Duration = Duration::from_millis(250);
const LONGEST_OUTAGE_WAIT: Duration = Duration::from_secs(30);
const LONGEST_MESSAGE_WAIT: Duration = Duration::from_mins(10);
/// Fewer in a row are a hiccup, which alarms nobody.
const FAILURES_TO_ALARM: u32 = 3;
/// Of a message that a working forge says is wrong. It may not have known the commit at first.
const MOST_REFUSALS: u32 = 6;
const OLDEST_MESSAGE: Duration = Duration::from_hours(24 * 30);
const FLUSH_LIMIT: Duration = Duration::from_secs(10);

enum Failure {
    /// Nothing would get through now, so no message is blamed.
    Outage { why: String, wait: Option<Duration> },
    /// This message did not get through, and others may.
    Message { why: String, is_refusal: bool },
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Outage { why: error.to_string(), wait: None }
    }
}

impl Ci {
    /// It goes on while the aggregator drains, since runs still end then.
    pub(crate) async fn deliver_outbox(self: Arc<Self>) {
        let mut changes = self.settings.subscribe();
        loop {
            let settings = changes.borrow_and_update().clone();
            let repos = settings.as_ref().map_or(&[][..], |settings| &settings.repos);
            self.problems.send_modify(|problems| {
                problems.retain(|name, _| {
                    let repo = name.strip_prefix(ALARM);
                    repo.is_none_or(|name| repos.iter().any(|repo| repo.name == name))
                });
            });
            let _ = self.state().store.make_letters_due();
            let couriers =
                futures_util::future::join_all(repos.iter().map(|it| self.deliver_for(it)));
            tokio::select! {
                _ = changes.changed() => {}
                _ = async { tokio::join!(couriers, self.drop_old_letters()) } => {}
            }
        }
    }

    /// Gives the last statuses a moment to leave. What remains is sent after the next start.
    pub async fn flush_outbox(&self) {
        let Some(settings) = self.settings.borrow().clone() else { return };
        let is_waiting = |repo: &Repo| {
            (repo.forge.is_some() || repo.reporting.command.is_some())
                && !self.problems.borrow().contains_key(&alarm_name(repo))
                && matches!(
                    self.state().store.next_letter(&repo.name, Timestamp::now()),
                    Ok(Some(_))
                )
        };
        let flushed = async {
            while settings.repos.iter().any(is_waiting) {
                sleep(TICK / 5).await;
            }
        };
        let _ = tokio::time::timeout(FLUSH_LIMIT, flushed).await;
    }

    async fn drop_old_letters(&self) {
        loop {
            let dropped = self.state().store.drop_letters_before(Timestamp::now() - OLDEST_MESSAGE);
            if let Ok(count @ 1..) = dropped {
                tracing::warn!("gave up {count} statuses and comments that had waited for 30 days");
            }
            sleep(Duration::from_hours(1)).await;
        }
    }

    async fn deliver_for(&self, repo: &Repo) {
        let name = &repo.name;
        if repo.forge.is_none() && repo.reporting.command.is_none() {
            self.set_problem(&alarm_name(repo), None);
            loop {
                let _ = self.state().store.empty_outbox(name);
                sleep(Duration::from_mins(1)).await;
            }
        }
        let mut outages = 0;
        loop {
            let (wait, outage) = match self.deliver_next(repo).await {
                Ok(found_one) => {
                    outages = 0;
                    (if found_one { Duration::ZERO } else { TICK }, None)
                }
                Err((why, wait)) => {
                    outages += 1;
                    let wait = wait.unwrap_or(backoff(outages).min(LONGEST_OUTAGE_WAIT));
                    let is_long = outages >= FAILURES_TO_ALARM || wait > LONGEST_MESSAGE_WAIT;
                    (wait, is_long.then_some(why))
                }
            };
            let stuck = || self.state().store.outbox_error(name, FAILURES_TO_ALARM).ok().flatten();
            let problem = outage.or_else(stuck).map(|why| format!("{name}: results wait: {why}"));
            self.set_problem(&alarm_name(repo), problem);
            sleep(wait).await;
        }
    }

    /// Whether a message was due. An error is an outage, with how long it will last if that is known.
    async fn deliver_next(&self, repo: &Repo) -> Result<bool, (String, Option<Duration>)> {
        let of_store = |error: StoreError| (error.to_string(), None);
        let letter = self.state().store.next_letter(&repo.name, Timestamp::now());
        let Some(letter) = letter.map_err(of_store)? else { return Ok(false) };
        let stored = match self.deliver(repo, &letter).await {
            Ok(()) => self.state().store.remove_letter(&letter),
            Err(Failure::Outage { why, wait }) => return Err((why, wait)),
            Err(Failure::Message { why, is_refusal }) => {
                self.try_later(repo, &letter, &why, is_refusal)
            }
        };
        stored.map(|()| true).map_err(of_store)
    }

    fn try_later(
        &self,
        repo: &Repo,
        letter: &Letter,
        why: &str,
        is_refusal: bool,
    ) -> store::Result<()> {
        let failures = letter.failures + 1;
        if is_refusal && failures >= MOST_REFUSALS {
            tracing::error!("{}: gave up a message that the forge refuses: {why}", repo.name);
            return self.state().store.remove_letter(letter);
        }
        if failures == 1 {
            tracing::warn!("{}: will try again: {why}", repo.name);
        }
        let until = Timestamp::now() + backoff(failures).min(LONGEST_MESSAGE_WAIT);
        self.state().store.postpone(letter, until, why)
    }

    async fn deliver(&self, repo: &Repo, letter: &Letter) -> Result<(), Failure> {
        if let Some(forge) = &repo.forge {
            return self.tell_forge(&repo.name, &**forge, letter).await;
        }
        match (&repo.reporting.command, self.command_input(&repo.name, &letter.message)?) {
            (Some(command), Some(input)) => {
                command.run(&input).await.map_err(|why| Failure::Message { why, is_refusal: false })
            }
            _ => Ok(()),
        }
    }

    async fn tell_forge(
        &self,
        repo: &str,
        forge: &dyn Forge,
        letter: &Letter,
    ) -> Result<(), Failure> {
        let told = match &letter.message {
            Message::Run { id } => {
                let Some(run) = self.run(id)? else { return Ok(()) };
                let sharing = self.state().store.runs_sharing_status(&run)?;
                let run = status::speaker(sharing).unwrap_or(run);
                let status = status::of(&run, self.run_link(&run));
                forge.set_status(run.head_sha.as_str(), &status::place(&run), &status).await
            }
            Message::Queue { pull, head, state, description } => {
                let status = message::queue_status(*state, description);
                forge.set_status(head.as_str(), &Place::Pull(pull.clone()), &status).await
            }
            Message::Comment { pull, text, mark } => {
                self.state().store.note_sending(letter)?;
                comment_once(forge, pull, text, mark, letter.was_sent).await
            }
            Message::Landed { pull, landing } => match forge.mark_merged(pull, landing).await {
                Ok(marked) => {
                    let store = &self.state().store;
                    return Ok(store.atomically(|| {
                        let comment = message::landing_comment(landing, marked);
                        comment.map(|text| store.comment(repo, pull, &text)).transpose()?;
                        store.remove_letter(letter)
                    })?);
                }
                Err(error) => Err(error),
            },
        };
        match told {
            Ok(()) => Ok(()),
            Err(error) => Err(blame(forge, error).await),
        }
    }
}

async fn comment_once(
    forge: &dyn Forge,
    pull: &str,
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

/// An answer alone does not tell: "not found" is also what a token gets that has lost its access.
async fn blame(forge: &dyn Forge, error: Error) -> Failure {
    match forge.check().await {
        Err(limit @ Error::RateLimited { wait }) => {
            Failure::Outage { why: limit.to_string(), wait: Some(wait) }
        }
        Err(outage) => Failure::Outage { why: outage.to_string(), wait: None },
        Ok(()) => Failure::Message {
            is_refusal: matches!(error, Error::NotFound(_) | Error::Rejected(_)),
            why: error.to_string(),
        },
    }
}

fn alarm_name(repo: &Repo) -> String {
    format!("{ALARM}{}", repo.name)
}

fn backoff(failures: u32) -> Duration {
    Duration::from_millis(500).saturating_mul(2_u32.saturating_pow(failures - 1))
}
