//! Loads the part of the state machine's state that an input concerns, and saves its actions.

use std::collections::BTreeSet;

use nodewell_sqlite::Json;
use nodewell_workflow::Job;
use ring::digest::{SHA256, digest};
use rusqlite::params;

use super::columns::{self, Name, json, millis, number};
use super::connection::Store;
use crate::decide::pipelines::Input;
use crate::error::Result;
use crate::model::attempt::AttemptRecord;
use crate::model::ids::{PipelineId, RepoName, RunId};
use crate::model::pipeline::Pipeline;
use crate::model::repository::{Counters, RefHistory, RefState, Repository};
use crate::model::revision::RefKey;
use crate::model::run::Run;
use crate::model::state::Obstacle;

impl Store {
    /// Loads one ref's open pipelines, and the other refs' runs that share a `concurrency` with
    /// them.
    pub fn repository(&self, repo: &RepoName, key: &RefKey, input: &Input) -> Result<Repository> {
        let sql = "SELECT pipeline FROM runs INDEXED BY open_runs_by_ref
                       WHERE repo = ?1 AND ref = ?2 AND stage NOT NULL
                   UNION SELECT pipeline FROM runs WHERE id = ?3
                   UNION SELECT * FROM (SELECT id FROM pipelines WHERE repo = ?1 AND ref = ?2
                       AND is_merge = 1 AND ?4 ORDER BY number DESC LIMIT 1)";
        let mut pipelines =
            self.pipelines_by(sql, params![repo, key.full_ref, input.run(), key.is_merge])?;
        pipelines.retain(|pipeline| pipeline.revision.key() == *key);
        pipelines.sort_by_key(|pipeline| pipeline.number);
        let counters = self.row("SELECT * FROM repos WHERE name = ?", [repo], |row| {
            let trusted_from = number(row, "trusted_from")?;
            Ok(Counters { next_number: number(row, "next_number")?, trusted_from })
        })?;
        let names = pipelines.iter().flat_map(|it| &it.runs).flat_map(|it| &it.rules.concurrency);
        let rivals = self.rivals(repo, key, &names.chain(input.concurrency()).collect())?;
        let state = RefState { history: self.history(repo, key)?, pipelines };
        Ok(Repository {
            counters: counters.unwrap_or_default(),
            is_held: self.hold()?.is_some(),
            refs: [(key.clone(), state)].into(),
            rivals,
        })
    }

    /// Pulls and batches have their own `concurrency` namespace, so that none can hold up a deploy.
    fn rivals(&self, repo: &RepoName, key: &RefKey, names: &BTreeSet<&String>) -> Result<Vec<Run>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT * FROM runs INDEXED BY open_runs_by_concurrency
                   WHERE repo = ? AND stage NOT NULL AND rules ->> 'concurrency' NOT NULL
                   AND rules ->> 'concurrency' IN (SELECT value FROM json_each(?))
                   AND ref != ? AND (base_ref NOT NULL) = ? ORDER BY +position";
        self.rows(sql, params![repo, Json(names), key.full_ref, key.is_merge], columns::run)
    }

    pub fn history(&self, repo: &RepoName, key: &RefKey) -> Result<RefHistory> {
        let sql = "SELECT history FROM ref_histories WHERE repo = ? AND ref = ? AND is_merge = ?";
        let found =
            self.row(sql, params![repo, key.full_ref, key.is_merge], |row| json(row, "history"));
        Ok(found?.unwrap_or_default())
    }

    pub(super) fn open_refs(&self) -> Result<Vec<(RepoName, RefKey)>> {
        let sql =
            "SELECT DISTINCT repo, ref, base_ref NOT NULL FROM runs INDEXED BY open_runs_by_ref
                   WHERE stage NOT NULL";
        self.rows(sql, [], |row| {
            Ok((row.get(0)?, RefKey { full_ref: row.get(1)?, is_merge: row.get(2)? }))
        })
    }

    pub fn pipeline(&self, id: &PipelineId) -> Result<Option<Pipeline>> {
        let runs = self.runs_where("pipeline = ? ORDER BY position", [id])?;
        Ok(runs.first().cloned().map(|Run { number, revision, created_at, .. }| Pipeline {
            id: id.clone(),
            number,
            revision,
            created_at,
            runs,
        }))
    }

    /// Newest first, from just after the pipeline `after`.
    pub fn pipelines(
        &self,
        repos: Option<&[RepoName]>,
        after: Option<&PipelineId>,
        limit: usize,
    ) -> Result<Vec<Pipeline>> {
        let sql = "SELECT id FROM pipelines
                   WHERE (?1 IS NULL OR +repo IN (SELECT value FROM json_each(?1)))
                   AND position < coalesce((SELECT position FROM pipelines WHERE id = ?2), 9e18)
                   ORDER BY position DESC LIMIT ?3";
        self.pipelines_by(sql, params![repos.map(Json), after, columns::limit(limit)])
    }

    /// The runs of a pull's or a batch's newest pipeline.
    pub fn newest_runs(&self, repo: &RepoName, key: &RefKey) -> Result<Vec<Run>> {
        let condition =
            "pipeline = (SELECT id FROM pipelines WHERE repo = ? AND ref = ? AND is_merge = ?
                         ORDER BY number DESC LIMIT 1) ORDER BY position";
        self.runs_where(condition, params![repo, key.full_ref, key.is_merge])
    }

    fn pipelines_by(&self, ids: &str, values: impl rusqlite::Params) -> Result<Vec<Pipeline>> {
        let ids = self.rows(ids, values, |row| row.get(0))?;
        ids.iter().filter_map(|id| self.pipeline(id).transpose()).collect()
    }

    pub fn job(&self, run: &RunId) -> Result<Option<Job>> {
        let sql = "SELECT jobs.job FROM runs JOIN jobs ON runs.job = digest WHERE id = ?";
        self.row(sql, [run], |row| json(row, "job"))
    }

    pub(super) fn add_pipeline(&self, pipeline: &Pipeline, jobs: &[Option<Job>]) -> Result<()> {
        let Pipeline { id, number, revision, created_at, runs } = pipeline;
        let (repo, merge) = (&revision.repo, revision.merge.as_ref());
        let (number, created_at) = (number.cast_signed(), created_at.as_millisecond());
        self.execute("INSERT OR IGNORE INTO repos (name, is_seen) VALUES (?, FALSE)", [repo])?;
        self.execute(
            "INSERT INTO pipelines VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            params![id, repo, number, revision.full_ref, merge.is_some(), created_at],
        )?;
        for (run, job) in runs.iter().zip(jobs) {
            self.execute(
                "INSERT INTO runs
                 VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0, ?,
                     NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    run.id,
                    id,
                    number,
                    run.workflow,
                    run.cell,
                    job.as_ref().map(|job| self.add_job(job)).transpose()?,
                    repo,
                    Name(revision.event),
                    revision.full_ref,
                    revision.pull(),
                    revision.sha.as_str(),
                    revision.head().as_str(),
                    revision.base_ref(),
                    merge.map(|merge| merge.base.as_str()),
                    created_at,
                    millis(run.finished_at),
                    Json(&run.rules),
                    Json(&run.state),
                    Json(&run.marks),
                    Name(run.status()),
                    stage(run),
                    Json(&run.summary),
                    super::search::words(run),
                ],
            )?;
        }
        Ok(())
    }

    fn add_job(&self, job: &Job) -> Result<String> {
        let text = serde_json::to_string(job).expect("a job has only text for keys");
        let digest = hex::encode(digest(&SHA256, text.as_bytes()));
        self.execute("INSERT OR IGNORE INTO jobs VALUES (?, ?)", [&digest, &text])?;
        Ok(digest)
    }

    pub(super) fn save_run(&self, run: &Run) -> Result<()> {
        self.execute(
            "UPDATE runs SET node = ?, attempts = ?, started_at = ?, finished_at = ?, state = ?,
                 rules = ?, marks = ?, status = ?, stage = ? WHERE id = ?",
            params![
                run.node,
                run.attempts,
                millis(run.started_at),
                millis(run.finished_at),
                Json(&run.state),
                Json(&run.rules),
                Json(&run.marks),
                Name(run.status()),
                stage(run),
                run.id,
            ],
        )
    }

    pub(super) fn add_attempt(&self, run: &RunId, attempt: &AttemptRecord) -> Result<()> {
        self.execute(
            "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                run,
                attempt.number,
                Name(attempt.status),
                attempt.cause.map(Name),
                attempt.reason,
                attempt.node,
                millis(attempt.started_at),
                millis(attempt.finished_at),
                attempt.archive.as_ref().map(|archive| &archive.0),
            ],
        )
    }

    pub(super) fn save_history(
        &self,
        repo: &RepoName,
        key: &RefKey,
        history: &RefHistory,
    ) -> Result<()> {
        let sql = "REPLACE INTO ref_histories VALUES (?, ?, ?, ?)";
        self.execute(sql, params![repo, key.full_ref, key.is_merge, Json(history)])
    }

    pub(super) fn save_counters(&self, repo: &RepoName, counters: Counters) -> Result<()> {
        let [next, trusted] = [counters.next_number, counters.trusted_from].map(u64::cast_signed);
        let sql = "UPDATE repos SET next_number = ?, trusted_from = ? WHERE name = ?";
        self.execute(sql, params![next, trusted, repo])
    }
}

fn stage(run: &Run) -> Option<&'static str> {
    match run.obstacle() {
        Some(Obstacle::Slot) => Some("ready"),
        Some(_) => Some("deferred"),
        None if run.has_attempt() => Some("started"),
        None => run.is_open().then_some("open"),
    }
}
