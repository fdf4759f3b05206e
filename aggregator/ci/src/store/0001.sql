-- A repository has a row once it has been seen, even with no refs.
CREATE TABLE repos (
    name TEXT PRIMARY KEY
) STRICT;

-- Where each ref stood when its runs were last recorded.
CREATE TABLE refs (
    repo TEXT NOT NULL REFERENCES repos,
    ref TEXT NOT NULL,
    sha TEXT NOT NULL,
    PRIMARY KEY (repo, ref)
) STRICT, WITHOUT ROWID;

-- Times are milliseconds since 1970.
CREATE TABLE runs (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    repo TEXT NOT NULL,
    workflow TEXT NOT NULL,
    event TEXT NOT NULL,
    ref TEXT NOT NULL,
    pull TEXT,
    sha TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    status TEXT NOT NULL,
    cause TEXT,
    reason TEXT,
    node TEXT,
    attempts INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER,
    schedule TEXT NOT NULL,
    base_ref TEXT,
    base_sha TEXT,
    UNIQUE (repo, event, ref, sha, workflow)
) STRICT;
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_repo ON runs (repo);
CREATE INDEX runs_by_pull ON runs (repo, pull);
CREATE INDEX runs_by_end ON runs (finished_at);
-- Narrow and in order, so that any mix of filters reads it once at most.
CREATE INDEX runs_for_lists ON runs (position, repo, ref, workflow, status, node, attempts);
CREATE INDEX runs_on_hold ON runs (schedule ->> 'hold');

-- Those that have ended.
CREATE TABLE attempts (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    status TEXT NOT NULL,
    cause TEXT,
    reason TEXT,
    node TEXT,
    started_at INTEGER,
    finished_at INTEGER,
    PRIMARY KEY (run, number)
) STRICT, WITHOUT ROWID;
