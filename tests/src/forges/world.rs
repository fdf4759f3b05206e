//! What a stand-in remembers. A test reads and changes it as the forge's users would.

use jiff::Timestamp;

use super::{BOT, READER, WRITER};

/// An account's id is its place here, from 1.
const ACCOUNTS: [&str; 3] = [BOT, WRITER, READER];

#[derive(Default)]
pub struct World {
    /// A pull's number is its place here, from 1.
    pub pulls: Vec<PullRecord>,
    /// In the order of arrival.
    pub statuses: Vec<StatusRecord>,
    pub notes: Vec<Note>,
    pub required_approvals: usize,
    /// On GitHub: a ruleset requires them, and no branch protection.
    pub uses_ruleset: bool,
    /// On GitHub: a check that is required, and the conclusion of its check run if it has one.
    pub required_check: Option<(&'static str, Option<&'static str>)>,
    /// Commits that the forge says it does not have.
    pub unknown_commits: Vec<String>,
    /// It closes just after the next first page of pulls is sent.
    pub closes_between_pages: Option<usize>,
    pub trouble: Option<Trouble>,
    /// The method, path and status of each.
    pub requests: Vec<(String, String, u16)>,
    /// On GitLab: the lines of comments that it would have carried out.
    pub quick_actions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    /// A proxy answers 502.
    Outage,
    /// The token has lost its access, so all is "not found".
    NoAccess,
    /// Until this second.
    RateLimit(i64),
    /// The next comment is saved, and its answer is lost.
    LostAnswer,
}

#[derive(Clone, Default)]
pub struct PullRecord {
    pub author: &'static str,
    pub head: String,
    pub base: &'static str,
    /// Whose fork it comes from.
    pub fork: Option<&'static str>,
    pub is_closed: bool,
    pub approvals: usize,
    pub has_changes_requested: bool,
    pub updated_at: i64,
}

#[derive(Clone, Debug)]
pub struct StatusRecord {
    pub commit: String,
    pub context: String,
    pub state: String,
    pub description: String,
    pub url: Option<String>,
    /// GitLab's `ref`.
    pub branch: Option<String>,
}

#[derive(Clone)]
pub struct Note {
    pub pull: usize,
    pub author: &'static str,
    pub text: String,
    pub created_at: Timestamp,
    /// GitLab's own record of an event.
    pub is_system: bool,
}

pub fn id_of(login: &str) -> Option<usize> {
    ACCOUNTS.iter().position(|account| *account == login).map(|place| place + 1)
}

pub fn can_write(id: usize) -> bool {
    [id_of(BOT), id_of(WRITER)].contains(&Some(id))
}

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

impl World {
    /// Gives its number. A reader's pull comes from a fork.
    pub fn open(&mut self, author: &'static str, head: &str) -> usize {
        let fork = Some(author).filter(|author| *author == READER);
        self.pulls.push(PullRecord {
            author,
            head: head.into(),
            base: "main",
            fork,
            ..PullRecord::default()
        });
        self.pulls.len()
    }

    pub fn pull(&mut self, number: usize) -> &mut PullRecord {
        &mut self.pulls[number - 1]
    }

    pub fn comment(&mut self, pull: usize, author: &'static str, text: &str) {
        let now = Timestamp::now().as_second();
        self.pull(pull).updated_at = now;
        self.notes.push(Note {
            pull,
            author,
            text: text.into(),
            created_at: time(now),
            is_system: false,
        });
    }

    /// What the token's account wrote on a pull.
    pub fn answers(&self, pull: usize) -> Vec<String> {
        let own = self.notes.iter().filter(|note| (note.pull, note.author) == (pull, BOT));
        own.map(|note| note.text.clone()).collect()
    }

    pub fn history(&self, commit: &str, context: &str) -> Vec<StatusRecord> {
        let is_it = |it: &&StatusRecord| it.commit == commit && it.context == context;
        self.statuses.iter().filter(is_it).cloned().collect()
    }

    pub fn count_answered(&self, status: u16) -> usize {
        self.requests.iter().filter(|request| request.2 == status).count()
    }

    pub(super) fn find_pull(&self, number: &str) -> Option<usize> {
        number.parse().ok().filter(|number| (1..=self.pulls.len()).contains(number))
    }

    pub(super) fn open_pulls(&mut self) -> Vec<usize> {
        let open =
            (1..=self.pulls.len()).filter(|number| !self.pulls[number - 1].is_closed).collect();
        if let Some(number) = self.closes_between_pages.take() {
            self.pull(number).is_closed = true;
        }
        open
    }

    /// With their ids.
    pub(super) fn notes_on(&self, pull: usize) -> impl Iterator<Item = (usize, &Note)> {
        (1..).zip(&self.notes).filter(move |(_, note)| note.pull == pull)
    }
}
