-- Runs get a pipeline, a typed state and a stored job. Foreign keys are off meanwhile, or dropping
-- `runs` would delete every attempt. Its two triggers go with it: the state machine reports now.

-- A repository that was never fetched may still have runs.
ALTER TABLE repos ADD is_seen INTEGER NOT NULL DEFAULT TRUE;
ALTER TABLE repos ADD next_number INTEGER NOT NULL DEFAULT 1;
ALTER TABLE repos ADD trusted_from INTEGER NOT NULL DEFAULT 1;
-- JSON: `Clocks`.
ALTER TABLE repos ADD clocks TEXT NOT NULL DEFAULT '{}';
INSERT OR IGNORE INTO repos (name, is_seen) SELECT DISTINCT repo, FALSE FROM runs;

-- The commit and the event are on each of its runs.
CREATE TABLE pipelines (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    repo TEXT NOT NULL REFERENCES repos,
    number INTEGER NOT NULL,
    ref TEXT NOT NULL,
    is_merge INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (repo, number)
) STRICT;
CREATE INDEX pipelines_by_ref ON pipelines (repo, ref, is_merge, number);

-- JSON: `Job` in the workflow crate. Runs with the same job share a row.
CREATE TABLE jobs (
    digest TEXT PRIMARY KEY,
    job TEXT NOT NULL
) STRICT;

-- JSON: `RefHistory`. It outlives the runs that it names.
CREATE TABLE ref_histories (
    repo TEXT NOT NULL,
    ref TEXT NOT NULL,
    is_merge INTEGER NOT NULL,
    history TEXT NOT NULL,
    PRIMARY KEY (repo, ref, is_merge)
) STRICT;

-- JSON, of which there is one for the whole database.
CREATE TABLE singletons (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The file with its artifacts, if it made any.
ALTER TABLE attempts ADD archive TEXT;

CREATE TABLE new_runs (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    pipeline TEXT NOT NULL REFERENCES pipelines (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    cell TEXT NOT NULL,
    -- A run has none if its file has an error, or if the first format recorded it.
    job TEXT REFERENCES jobs,
    repo TEXT NOT NULL,
    event TEXT NOT NULL,
    ref TEXT NOT NULL,
    pull TEXT,
    sha TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    base_ref TEXT,
    base_sha TEXT,
    node TEXT,
    attempts INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER,
    -- JSON: `Rules`, `State` and `Marks`.
    rules TEXT NOT NULL,
    state TEXT NOT NULL,
    marks TEXT NOT NULL,
    -- These two follow from the state, and are for queries. `stage` is NULL unless the run is open.
    status TEXT NOT NULL,
    stage TEXT,
    UNIQUE (pipeline, workflow, cell)
) STRICT;

-- The runs of one event, ref and commit were one pipeline in all but name. A ref that came back to
-- a commit reused that commit's runs, so the pipeline that a ref stands at is numbered last.
CREATE TEMP TABLE old_pipelines AS
WITH grouped AS (
    SELECT repo, event, ref, sha, min(position) AS first, min(created_at) AS created_at,
        max(base_ref NOT NULL) AS is_merge, lower(hex(randomblob(8))) AS id,
        EXISTS (SELECT 1 FROM refs WHERE (refs.repo, refs.ref, refs.sha) = (runs.repo, runs.ref, runs.sha))
            OR EXISTS (SELECT 1 FROM pulls WHERE (pulls.repo, pulls.id, pulls.sha) = (runs.repo, runs.pull, runs.sha))
            AS is_tip
    FROM runs GROUP BY repo, event, ref, sha
), ranked AS (
    SELECT *, iif(is_tip, max(first) OVER (PARTITION BY repo, ref), first) AS rank FROM grouped
)
SELECT *, row_number() OVER (PARTITION BY repo ORDER BY rank, is_tip, first) AS number FROM ranked;

INSERT INTO pipelines (id, repo, number, ref, is_merge, created_at)
SELECT id, repo, number, ref, is_merge, created_at FROM old_pipelines ORDER BY rank, is_tip, first;

-- The first format's skips followed another rule, so none of its runs justifies a new one.
UPDATE repos SET next_number = 1 + (SELECT count(*) FROM pipelines WHERE repo = name);
UPDATE repos SET trusted_from = next_number;

-- The first format told cancellations apart by these sentences.
CREATE TEMP TABLE cancellations (sentence TEXT PRIMARY KEY, name TEXT);
INSERT INTO cancellations VALUES
    ('the operator cancelled it', 'by_operator'),
    ('superseded by a newer push', 'newer_push'),
    ('superseded by a newer commit', 'newer_commit'),
    ('the pull was closed', 'pull_closed');

INSERT INTO new_runs
SELECT position, runs.id, old.id, old.number, workflow, '', NULL, repo, event, ref, pull, sha, head_sha,
    base_ref, base_sha, node, attempts, runs.created_at, started_at, finished_at,
    json_patch('{}', json_object(
        'after', schedule -> 'after',
        'outlives_newer_push', schedule -> 'outlives_newer_push',
        -- Its job is not known, so a push may deploy unless it has passed without doing so.
        'has_irreversible_step', json(iif(
            schedule ->> 'irreversible_step' NOT NULL OR (NOT is_merge AND status != 'success'), 'true', 'false')),
        'makes_artifacts', json(iif(is_merge, 'false', 'true')),
        'is_from_stranger', json(iif(is_merge, 'true', 'false')))),
    CASE
        WHEN status = 'queued' THEN '{"waiting":{"admission":"slot"}}'
        WHEN status = 'running' THEN '{"started":"running"}'
        WHEN schedule ->> 'hold' = 'credential' THEN json_object('waiting', json_object('admission',
            json_object('credential', json_object('fault', coalesce(reason, '')))))
        ELSE json_object('ended', CASE
            WHEN status = 'success' THEN json_object('passed', json_object('archive', NULL))
            WHEN schedule ->> 'hold' = 'after' THEN json_object('blocked',
                json_object('described', json_object('reason', coalesce(reason, ''))))
            WHEN status = 'skipped' THEN json_object('skipped', json_object('by', NULL))
            WHEN status = 'cancelled' THEN json_object('cancelled', coalesce(
                (SELECT name FROM cancellations WHERE sentence = reason),
                json_object('described', json_object('reason', coalesce(reason, '')))))
            ELSE json_object(iif(status = 'failure', 'failed', 'error'),
                json_object('cause', coalesce(cause, 'infrastructure'), 'reason', coalesce(reason, '')))
        END)
    END,
    json_patch('{}', json_object(
        'retries_used', schedule -> 'retries_used',
        'irreversible_step', schedule -> 'irreversible_step',
        'cancellation', iif(status != 'running' OR schedule ->> 'cancellation' IS NULL, NULL, coalesce(
            (SELECT name FROM cancellations WHERE sentence = schedule ->> 'cancellation'),
            json_object('described', json_object('reason', schedule ->> 'cancellation')))),
        'is_wanted_back', schedule -> 'is_wanted_back',
        'lacks_approval', schedule -> 'lacks_approval',
        'sandbox', iif(status = 'running' AND NOT is_merge, 'unrecorded', NULL))),
    status,
    CASE
        WHEN status = 'queued' THEN 'ready'
        WHEN status = 'running' THEN 'started'
        WHEN schedule ->> 'hold' = 'credential' THEN 'deferred'
    END
FROM runs JOIN old_pipelines AS old USING (repo, event, ref, sha);

DROP TABLE runs;
ALTER TABLE new_runs RENAME TO runs;
DROP TABLE old_pipelines;
DROP TABLE cancellations;

INSERT INTO ref_histories SELECT DISTINCT repo, ref, is_merge, '{}' FROM pipelines;

UPDATE ref_histories AS old SET history = json_set(history, '$.deployed', json(deployed)) FROM (
    SELECT repo, ref, is_merge, json_group_object(workflow, json_object('number', number, 'run', id)) AS deployed
    FROM (
        SELECT repo, ref, base_ref NOT NULL AS is_merge, workflow, max(number) AS number, id FROM runs
        WHERE marks ->> 'irreversible_step' NOT NULL OR (rules ->> 'outlives_newer_push' AND attempts > 0)
        GROUP BY 1, 2, 3, 4
    ) GROUP BY 1, 2, 3
) AS new WHERE (old.repo, old.ref, old.is_merge) = (new.repo, new.ref, new.is_merge);

-- A retry of an old test must know that the ref has moved on.
UPDATE ref_histories AS old SET history = json_set(history, '$.newest', json(newest)) FROM (
    SELECT repo, ref,
        json_group_object(workflow, json_object('number', number, 'sha', sha)) AS newest
    FROM (
        SELECT repo, ref, workflow, max(number) AS number, sha FROM runs
        WHERE base_ref IS NULL AND state -> '$.ended.skipped' IS NULL GROUP BY 1, 2, 3
    ) GROUP BY 1, 2
) AS new WHERE (old.repo, old.ref, old.is_merge) = (new.repo, new.ref, FALSE);

-- A deleted tag that comes back must not deploy again.
UPDATE ref_histories AS old SET history = json_set(history, '$.deleted_at', sha) FROM (
    SELECT repo, ref, max(number), sha FROM runs
    WHERE event = 'push' AND repo IN (SELECT repo FROM refs) AND (repo, ref) NOT IN (SELECT repo, ref FROM refs)
    GROUP BY 1, 2
) AS new WHERE (old.repo, old.ref, old.is_merge) = (new.repo, new.ref, FALSE);

DELETE FROM ref_histories WHERE history = '{}';

CREATE INDEX outbox_failures ON outbox (repo, id) WHERE failures > 0;
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_pull ON runs (repo, pull);
CREATE INDEX runs_by_head ON runs (head_sha);
CREATE INDEX runs_by_end ON runs (finished_at);
CREATE INDEX runs_by_job ON runs (job);
-- Narrow and in order, so that any mix of filters reads it once at most.
CREATE INDEX runs_for_lists ON runs (position, repo, ref, workflow, status, node, attempts);
CREATE INDEX open_runs_by_ref ON runs (repo, ref, pipeline) WHERE stage NOT NULL;
CREATE INDEX open_runs_by_concurrency ON runs (repo, rules ->> 'concurrency')
    WHERE stage NOT NULL AND rules ->> 'concurrency' NOT NULL;
-- A repository's batches go first, since every queued pull waits for them.
CREATE INDEX open_runs_in_turn ON runs (stage, repo, event != 'batch', position) WHERE stage NOT NULL;
