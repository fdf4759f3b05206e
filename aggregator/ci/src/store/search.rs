//! Lists of runs, by filters and by the words of a search.

use jiff::Timestamp;
use nodewell_sqlite::Json;
use rusqlite::ToSql;

use super::columns::{self, Name};
use super::connection::Store;
use crate::error::{Error, Result};
use crate::model::ids::{RepoName, RunId};
use crate::model::run::Run;
use crate::model::state::Status;

const MAX_WORDS: usize = 16;
/// As in git, a shorter word is not taken for a commit's id.
const MIN_COMMIT_DIGITS: usize = 4;
const DAY_MILLIS: i64 = 86_400_000;

#[derive(Default)]
pub struct Filter {
    /// `None` for all.
    pub repos: Option<Vec<RepoName>>,
    pub full_ref: Option<String>,
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// A node on which any of the run's attempts ran.
    pub node: Option<String>,
    /// A run must match every word of this text.
    pub search: String,
}

#[derive(Default)]
struct Query<'a> {
    conditions: String,
    values: Vec<Box<dyn ToSql + 'a>>,
}

/// What a search looks through. Each pull is there as ` #ID `.
pub(super) fn words(run: &Run) -> String {
    let (revision, summary) = (&run.revision, &run.summary);
    let subject = summary.subject.as_deref();
    let landed = subject.and_then(|it| it.strip_suffix(')')?.rsplit_once("(#")).map(|it| it.1);
    let pulls = revision.pull().into_iter().chain(&summary.pulls).map(|pull| &**pull).chain(landed);
    let branch = revision.merge.is_none().then(|| revision.full_ref.branch());
    let texts = [branch, summary.branch.as_deref(), subject, summary.author.as_deref()];
    let texts = texts.into_iter().flatten().map(str::to_owned).chain([run.name()]);
    let all: Vec<_> = pulls.map(|pull| format!("#{pull}")).chain(texts).collect();
    format!(" {} ", all.join(" ")).to_lowercase()
}

impl<'a> Query<'a> {
    /// Each `?` of the condition stands for the value.
    fn add(&mut self, condition: &str, value: Option<impl ToSql + 'a>) {
        let Some(value) = value else { return };
        self.values.push(Box::new(value));
        let condition = condition.replace('?', &format!("?{}", self.values.len()));
        self.conditions += &format!(" AND ({condition})");
    }

    fn add_word(&mut self, word: &str) {
        if let Ok(start) = format!("{word}T00:00:00Z").parse::<Timestamp>()
            && word.contains('-')
        {
            let condition = format!("created_at - ? BETWEEN 0 AND {DAY_MILLIS} - 1");
            self.add(&condition, Some(start.as_millisecond()));
        } else if word.starts_with('#') {
            self.add("instr(words, ?)", Some(format!(" {word} ")));
        } else if word.len() >= MIN_COMMIT_DIGITS && word.chars().all(|c| c.is_ascii_hexdigit()) {
            let condition =
                "instr(words, ?) OR sha BETWEEN ? AND ? || 'g' OR head_sha BETWEEN ? AND ? || 'g'";
            self.add(condition, Some(word.to_owned()));
        } else {
            self.add("instr(words, ?)", Some(word.trim_start_matches("refs/heads/").to_owned()));
        }
    }
}

impl Store {
    /// Newest first, from just after the run `after`. It reads one narrow index, once at most.
    pub fn list(&self, filter: &Filter, after: Option<&RunId>, limit: usize) -> Result<Vec<Run>> {
        let (mut query, search) = (Query::default(), filter.search.to_lowercase());
        query.add("repo IN (SELECT value FROM json_each(?))", filter.repos.as_ref().map(Json));
        query.add("ref = ?", filter.full_ref.as_ref());
        query.add("workflow = ?", filter.workflow.as_ref());
        query.add("status = ?", filter.status.map(Name));
        query.add(
            "node = ? OR attempts > 1
             AND EXISTS (SELECT 1 FROM attempts WHERE run = id AND node = ?)",
            filter.node.as_ref(),
        );
        query.add("position < (SELECT position FROM runs WHERE id = ?)", after);
        let words: Vec<_> = search.split_whitespace().collect();
        if words.len() > MAX_WORDS {
            return Err(Error::Refused(format!("a search may have at most {MAX_WORDS} words")));
        }
        words.iter().for_each(|word| query.add_word(word));
        let index = if words.is_empty() { "runs_for_lists" } else { "runs_for_search" };
        let Query { conditions, mut values } = query;
        values.push(Box::new(columns::limit(limit)));
        let sql = format!(
            "SELECT * FROM runs INDEXED BY {index} WHERE TRUE{conditions}
             ORDER BY position DESC LIMIT ?"
        );
        self.rows(&sql, rusqlite::params_from_iter(values), columns::run)
    }
}
