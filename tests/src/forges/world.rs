//! What a stand-in remembers. A test reads and changes it as the forge's users would.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{ADMIN, APP, BOT, READER, WRITER};

/// An account's id is its place here, from 1.
const ACCOUNTS: [&str; 5] = [BOT, WRITER, READER, ADMIN, APP];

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
    /// On GitHub: more rules of the ruleset. On GitLab: more checks of mergeability.
    pub rules: Vec<Value>,
    /// On GitHub: the account is not on the ruleset's bypass list.
    pub cannot_bypass: bool,
    /// On GitHub: the branch's protection requires them to be resolved.
    pub protects_conversations: bool,
    pub code_owners: Option<&'static str>,
    /// On GitLab: the paid edition, which has more checks.
    pub is_premium: bool,
    pub deletes_merged_branches: bool,
    /// The heads of those besides `main`.
    pub branches: BTreeMap<String, String>,
    /// The bodies that made each.
    pub webhooks: Vec<Value>,
    pub protections: Vec<Value>,
    /// The account has no access to the repository yet.
    pub lacks_access: bool,
    /// The token may only read.
    pub is_read_only: bool,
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
    /// Only GraphQL's, until this second.
    GraphQlLimit(i64),
    /// The next comment is saved, and its answer is lost.
    LostAnswer,
}

#[derive(Clone, Default)]
pub struct PullRecord {
    pub author: &'static str,
    pub head: String,
    pub base: String,
    pub branch: String,
    pub files: Vec<&'static str>,
    pub has_open_thread: bool,
    /// Whose fork it comes from.
    pub fork: Option<&'static str>,
    pub is_closed: bool,
    /// Who has approved its head.
    pub approvers: Vec<&'static str>,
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
    /// On GitHub: the text of a review.
    pub is_review: bool,
}

pub fn id_of(login: &str) -> Option<usize> {
    ACCOUNTS.iter().position(|account| *account == login).map(|place| place + 1)
}

pub fn can_write(id: usize) -> bool {
    [BOT, WRITER, ADMIN].map(id_of).contains(&Some(id))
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
            base: "main".to_owned(),
            branch: format!("change-{}", self.pulls.len() + 1),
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
            is_review: false,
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

    pub(super) fn open_from(&mut self, branch: String, base: String) -> usize {
        let number = self.open(BOT, &"1".repeat(40));
        (self.pull(number).branch, self.pull(number).base) = (branch, base);
        number
    }

    /// As both forges do, it closes the open pulls from and to the branch.
    pub(super) fn delete_branch(&mut self, name: &str) -> Option<()> {
        self.branches.remove(name)?;
        for pull in self.pulls.iter_mut().filter(|it| it.base == name || it.branch == name) {
            pull.is_closed = true;
        }
        Some(())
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
