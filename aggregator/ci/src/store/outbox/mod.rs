//! The outbox. A message is written in the transaction of the change that it tells of.

mod comments;

use jiff::Timestamp;
use nodewell_forge::{Landing, State};
use nodewell_git::Sha;
use rusqlite::params;
use rusqlite::types::FromSqlError;

use super::columns::Word;
use super::{Result, Store};
use crate::forge::Message;
use crate::run::Run;

pub struct Letter {
    pub id: i64,
    pub message: Message,
    pub was_sent: bool,
    pub failures: u32,
}

impl Store {
    pub fn comment(&self, repo: &str, pull: &str, markdown: &str) -> Result<()> {
        let (text, mark) = (markdown.to_owned(), nodewell_base::random_id(12));
        self.post(
            repo,
            &format!("pull {pull}"),
            &Message::Comment { pull: pull.into(), text, mark },
        )
    }

    pub fn mark_merged(&self, repo: &str, pull: &str, landing: Landing) -> Result<()> {
        self.post(repo, &format!("landing {pull}"), &Message::Landed { pull: pull.into(), landing })
    }

    /// Sets the status `nodewell/queue` of the pull's head.
    pub fn queue_status(
        &self,
        repo: &str,
        pull: &str,
        head: &Sha,
        state: State,
        description: &str,
    ) -> Result<()> {
        let lane = format!("queue {pull} {head}");
        self.0.execute("DELETE FROM outbox WHERE repo = ? AND lane = ?", [repo, &lane])?;
        let (pull, head, description) = (pull.to_owned(), head.clone(), description.to_owned());
        self.post(repo, &lane, &Message::Queue { pull, head, state, description })
    }

    pub fn tell_again(&self, run: &Run) -> Result<()> {
        self.post(&run.repo, &format!("run {}", run.id), &Message::Run { id: run.id.clone() })
    }

    fn post(&self, repo: &str, lane: &str, message: &Message) -> Result<()> {
        let sql = "INSERT INTO outbox (repo, lane, message) VALUES (?, ?, ?)";
        self.0.execute(sql, [repo, lane, &serde_json::json!(message).to_string()])?;
        Ok(())
    }

    /// The oldest one that is due, and first in its lane.
    pub fn next_letter(&self, repo: &str, now: Timestamp) -> Result<Option<Letter>> {
        let sql = "SELECT * FROM outbox AS it WHERE repo = ?1 AND not_before <= ?2
                   AND id = (SELECT min(id) FROM outbox WHERE repo = ?1 AND lane = it.lane)
                   ORDER BY id LIMIT 1";
        let letters = self.rows(sql, params![repo, now.as_millisecond()], |row| {
            let message = serde_json::from_str(&row.get::<_, String>("message")?);
            Ok(Letter {
                id: row.get("id")?,
                message: message.map_err(FromSqlError::other)?,
                was_sent: row.get("was_sent")?,
                failures: row.get("failures")?,
            })
        });
        Ok(letters?.pop())
    }

    pub fn note_sending(&self, letter: &Letter) -> Result<()> {
        self.0.execute("UPDATE outbox SET was_sent = TRUE WHERE id = ?", [letter.id])?;
        Ok(())
    }

    pub fn postpone(&self, letter: &Letter, until: Timestamp, why: &str) -> Result<()> {
        let sql = "UPDATE outbox SET failures = failures + 1, not_before = ?, last_error = ? WHERE id = ?";
        self.0.execute(sql, params![until.as_millisecond(), why, letter.id])?;
        Ok(())
    }

    pub fn remove_letter(&self, letter: &Letter) -> Result<()> {
        self.0.execute("DELETE FROM outbox WHERE id = ?", [letter.id])?;
        Ok(())
    }

    /// Why the newest message that has failed this often did so.
    pub fn outbox_error(&self, repo: &str, failures: u32) -> Result<Option<String>> {
        let sql = "SELECT last_error FROM outbox WHERE repo = ? AND failures >= ? ORDER BY id DESC LIMIT 1";
        Ok(self.rows(sql, params![repo, failures], |row| row.get(0))?.pop())
    }

    /// After a restart or new settings, what failed may work.
    pub fn make_letters_due(&self) -> Result<()> {
        self.0.execute("UPDATE outbox SET not_before = 0 WHERE not_before != 0", [])?;
        Ok(())
    }

    pub fn empty_outbox(&self, repo: &str) -> Result<()> {
        self.0.execute("DELETE FROM outbox WHERE repo = ?", [repo])?;
        Ok(())
    }

    pub fn drop_letters_before(&self, time: Timestamp) -> Result<usize> {
        Ok(self.0.execute("DELETE FROM outbox WHERE created_at < ?", [time.as_millisecond()])?)
    }

    /// The runs whose statuses have the same commit and context as this one's, oldest first. Those
    /// of a merge that their pull has left behind do not count.
    pub fn runs_sharing_status(&self, run: &Run) -> Result<Vec<Run>> {
        let condition = "head_sha = ? AND +repo = ? AND event = ? AND workflow = ?
            AND NOT EXISTS (SELECT 1 FROM pulls WHERE pulls.repo = runs.repo AND pulls.id = runs.pull
                AND pulls.head_sha = runs.head_sha AND pulls.sha != runs.sha)
            ORDER BY position";
        self.runs_where(
            condition,
            params![Word(&run.head_sha), run.repo, Word(run.event), run.workflow],
        )
    }
}
