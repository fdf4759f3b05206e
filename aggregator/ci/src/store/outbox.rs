//! The outbox. A message is written in the transaction of the change that it tells of.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_sqlite::Json;
use rusqlite::params;

use super::columns::json;
use super::connection::Store;
use crate::error::Result;
use crate::model::ids::RepoName;
use crate::model::message::Message;

/// No backoff is longer than this, so a later time means that the clock was set back.
const MAX_POSTPONEMENT: Duration = Duration::from_mins(11);
/// The column `lane` is an ordering key: only the oldest message with each key may be sent.
const IS_FIRST: &str = "id = (SELECT min(id) FROM outbox WHERE repo = ?1 AND lane = it.lane)";

#[derive(Clone)]
pub struct Outgoing {
    pub id: i64,
    pub message: Message,
    /// An earlier delivery began, so the message may have arrived already.
    pub was_sent: bool,
    pub failures: u32,
}

impl Store {
    pub(super) fn add_to_outbox(&self, repo: &RepoName, message: &Message) -> Result<()> {
        let (key, is_status) = match message {
            Message::Run { id } => (format!("run {id}"), true),
            Message::Queue { pull, head, .. } => (format!("queue {pull} {head}"), true),
            Message::Comment { pull, .. } => (format!("pull {pull}"), false),
            Message::AboutCommit { .. } => ("commits".to_owned(), false),
            Message::Landed { pull, .. } => (format!("landing {pull}"), false),
        };
        if is_status {
            let sql = "DELETE FROM outbox INDEXED BY outbox_by_lane WHERE repo = ? AND lane = ?";
            self.execute(sql, params![repo, key])?;
        }
        let sql = "INSERT INTO outbox (repo, lane, message) VALUES (?, ?, ?)";
        self.execute(sql, params![repo, key, Json(message)])
    }

    /// The oldest message that is due.
    pub fn next_outgoing(&self, repo: &RepoName, now: Timestamp) -> Result<Option<Outgoing>> {
        let sql = format!(
            "SELECT * FROM outbox AS it WHERE repo = ?1
             AND (not_before <= ?2 OR not_before > ?3) AND {IS_FIRST}
             ORDER BY id LIMIT 1"
        );
        let [now, latest] = [now, now + MAX_POSTPONEMENT].map(Timestamp::as_millisecond);
        self.row(&sql, params![repo, now, latest], |row| {
            Ok(Outgoing {
                id: row.get("id")?,
                message: json(row, "message")?,
                was_sent: row.get("was_sent")?,
                failures: row.get("failures")?,
            })
        })
    }

    /// Counts the messages of one repository, or of all.
    pub fn count_outgoing(&self, repo: Option<&RepoName>) -> Result<u32> {
        let sql = "SELECT count(*) FROM outbox WHERE ?1 IS NULL OR repo = ?1";
        Ok(self.row(sql, [repo], |row| row.get(0))?.unwrap_or(0))
    }

    pub fn note_sending(&self, id: i64) -> Result<()> {
        self.execute("UPDATE outbox SET was_sent = TRUE WHERE id = ?", [id])
    }

    pub fn postpone(&self, id: i64, until: Timestamp, why: &str) -> Result<()> {
        let sql = "UPDATE outbox SET failures = failures + 1, not_before = ?, last_error = ?
                   WHERE id = ?";
        self.execute(sql, params![until.as_millisecond(), why, id])
    }

    pub fn remove_outgoing(&self, id: i64) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ?", [id])
    }

    /// The last error of the newest message that has failed at least `failures` times.
    pub fn outbox_error(&self, repo: &RepoName, failures: u32) -> Result<Option<String>> {
        let sql = "SELECT last_error FROM outbox WHERE repo = ? AND failures > 0 AND failures >= ?
                   ORDER BY id DESC LIMIT 1";
        self.row(sql, params![repo, failures], |row| row.get(0))
    }

    /// Clears every backoff, since a restart or new settings may have fixed the cause.
    pub fn make_outgoing_due(&self, repo: &RepoName) -> Result<()> {
        self.execute("UPDATE outbox SET not_before = 0 WHERE repo = ? AND not_before != 0", [repo])
    }

    pub fn empty_outbox(&self, repo: &RepoName) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE repo = ?", [repo])
    }

    /// Returns how many it dropped.
    pub fn drop_outgoing_before(&self, time: Timestamp) -> Result<usize> {
        Ok(self.0.execute("DELETE FROM outbox WHERE created_at < ?", [time.as_millisecond()])?)
    }
}
