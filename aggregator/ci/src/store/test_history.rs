//! The tests of each attempt, and their history.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use nodewell_sqlite::Json;
use ring::digest::{SHA256, digest};
use rusqlite::params;

use super::columns::{self, json, number, sha};
use super::connection::Store;
use crate::decide::test_history::{AttemptContext, TestIds, TestedAttempt};
use crate::error::Result;
use crate::model::ids::{RefName, RepoName, RunId};
use crate::model::run::Run;
use crate::model::test_results::TestSummary;

/// The limit for each workflow, or each cell of a matrix.
pub const ATTEMPTS_IN_HISTORY: usize = 1_000;

impl Store {
    /// The attempt must be saved first.
    pub fn save_tests(
        &self,
        run: &Run,
        tested: &TestedAttempt,
        summary: &TestSummary,
    ) -> Result<()> {
        let TestedAttempt { context, ran, failed, flaked } = tested;
        let (repo, workflow, set) =
            (&run.revision.repo, run.name(), digest(&SHA256, ran.as_bytes()));
        // An attempt that ran no test, as when its only report is broken, must not become a
        // baseline.
        let set = Some(set.as_ref()).filter(|_| !ran.as_bytes().is_empty());
        if set.is_some() {
            self.execute(
                "INSERT OR IGNORE INTO test_sets VALUES (?, ?)",
                params![set, ran.as_bytes()],
            )?;
        }
        self.execute(
            "INSERT INTO tested_attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                context.run,
                context.attempt,
                repo,
                workflow,
                set,
                context.node,
                Json(&context.hardware),
                failed.as_bytes(),
                flaked.as_bytes(),
                Json(summary),
            ],
        )?;
        let sql = "UPDATE tested_attempts SET test_set = NULL, failed = x'', flaked = x''
            WHERE position IN (SELECT position FROM tested_attempts
              WHERE repo = ? AND workflow = ? AND test_set NOT NULL
              ORDER BY position DESC LIMIT -1 OFFSET ?)";
        self.execute(sql, params![repo, workflow, columns::limit(ATTEMPTS_IN_HISTORY)])
    }

    pub fn test_summary(&self, run: &RunId, attempt: u32) -> Result<Option<TestSummary>> {
        let sql = "SELECT summary FROM tested_attempts WHERE run = ? AND attempt = ?";
        self.row(sql, params![run, attempt], |row| json(row, "summary"))
    }

    /// The workflows and cells that have a history, the last to have run first.
    pub fn tested_workflows(&self, repo: &RepoName, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT workflow FROM tested_attempts INDEXED BY test_history
            WHERE repo = ? AND test_set NOT NULL GROUP BY workflow
            ORDER BY max(position) DESC LIMIT ?";
        self.rows(sql, params![repo, columns::limit(limit)], |row| row.get(0))
    }

    /// Oldest first. A stranger's report could say anything, so it counts only for the ref `own`.
    pub fn test_history(
        &self,
        (repo, workflow): (&RepoName, &str),
        own: Option<&RefName>,
        limit: usize,
    ) -> Result<Vec<TestedAttempt>> {
        let sql =
            "SELECT run, attempt, test_set, tested.node, hardware, failed, flaked, number, ref, sha
            FROM tested_attempts AS tested CROSS JOIN runs ON runs.id = run
            WHERE tested.repo = ? AND tested.workflow = ? AND test_set NOT NULL
              AND (ref IS ? OR rules ->> 'is_from_stranger' IS NOT TRUE)
            ORDER BY tested.position DESC LIMIT ?";
        let rows = self.rows(sql, params![repo, workflow, own, columns::limit(limit)], |row| {
            let context = AttemptContext {
                run: row.get("run")?,
                attempt: row.get("attempt")?,
                number: number(row, "number")?,
                full_ref: row.get("ref")?,
                sha: sha(row, "sha")?,
                node: row.get("node")?,
                hardware: json(row, "hardware")?,
            };
            Ok((
                context,
                row.get::<_, Vec<u8>>("test_set")?,
                ids(row, "failed")?,
                ids(row, "flaked")?,
            ))
        })?;
        let (mut sets, mut history) = (HashMap::new(), Vec::new());
        for (context, set, failed, flaked) in rows.into_iter().rev() {
            let ran = match sets.entry(set) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let sql = "SELECT ids FROM test_sets WHERE digest = ?";
                    let found = self.row(sql, [new.key()], |row| ids(row, "ids"))?;
                    new.insert(Arc::new(found.unwrap_or_default()))
                }
            };
            history.push(TestedAttempt { context, ran: ran.clone(), failed, flaked });
        }
        Ok(history)
    }
}

fn ids(row: &rusqlite::Row<'_>, column: &str) -> rusqlite::Result<TestIds> {
    Ok(TestIds::from_bytes(&row.get::<_, Vec<u8>>(column)?))
}
