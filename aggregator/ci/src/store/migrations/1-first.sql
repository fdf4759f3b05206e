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
-- What a forge or a result command is yet to be told.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repo TEXT NOT NULL,
    -- A message waits for the earlier ones of its lane.
    lane TEXT NOT NULL,
    -- JSON: `Message` in forge/message.rs.
    message TEXT NOT NULL,
    created_at INTEGER NOT NULL DEFAULT (unixepoch() * 1000),
    not_before INTEGER NOT NULL DEFAULT 0,
    -- Whether it may have arrived already.
    was_sent INTEGER NOT NULL DEFAULT FALSE,
    failures INTEGER NOT NULL DEFAULT 0,
    last_error TEXT
) STRICT;
CREATE INDEX outbox_by_repo ON outbox (repo);
CREATE INDEX outbox_by_lane ON outbox (repo, lane);
CREATE INDEX runs_by_head ON runs (head_sha);

-- Triggers, so that no way of saving a run can forget its status.
CREATE TRIGGER tell_of_new_run AFTER INSERT ON runs BEGIN
    INSERT INTO outbox (repo, lane, message)
    VALUES (new.repo, 'run ' || new.id, json_object('kind', 'run', 'id', new.id));
END;

CREATE TRIGGER tell_of_changed_run AFTER UPDATE ON runs
WHEN new.status != old.status OR (new.status != 'running' AND new.reason IS NOT old.reason) BEGIN
    DELETE FROM outbox WHERE repo = new.repo AND lane = 'run ' || new.id;
    INSERT INTO outbox (repo, lane, message)
    VALUES (new.repo, 'run ' || new.id, json_object('kind', 'run', 'id', new.id));
END;

-- When a repository's comments were first read. Commands from before that are history.
CREATE TABLE comments_since (
    repo TEXT PRIMARY KEY,
    time INTEGER NOT NULL
) STRICT;

-- It outlives its pull, so that reopening the pull repeats no command.
CREATE TABLE bookmarks (
    repo TEXT NOT NULL,
    pull TEXT NOT NULL,
    -- JSON: `Bookmark` in forge/bookmark.rs.
    bookmark TEXT NOT NULL,
    PRIMARY KEY (repo, pull)
) STRICT, WITHOUT ROWID;
-- What an attempt used and why it has its cause, and what later attempts must know of it. Both are JSON.
CREATE TABLE attempt_reports (
    run TEXT NOT NULL,
    number INTEGER NOT NULL,
    trace TEXT,
    report TEXT NOT NULL,
    PRIMARY KEY (run, number),
    FOREIGN KEY (run, number) REFERENCES attempts ON DELETE CASCADE
) STRICT;
CREATE INDEX attempts_by_node ON attempts (node, started_at);

-- A node's last outcomes and its quarantine, as JSON.
CREATE TABLE node_records (
    node TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
-- A repository with no forge has a row once its pulls' refs have been listed.
CREATE TABLE pull_repos (
    name TEXT PRIMARY KEY
) STRICT;

-- The open pulls, as they stood when their runs were last recorded. One that never ran has no `sha`.
CREATE TABLE pulls (
    repo TEXT NOT NULL,
    id TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    base_ref TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    base_sha TEXT,
    sha TEXT,
    conflict TEXT,
    PRIMARY KEY (repo, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE approvals (
    repo TEXT NOT NULL,
    pull TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    PRIMARY KEY (repo, pull)
) STRICT, WITHOUT ROWID;
-- What people see of the merge queue. Those that have not ended follow their lane.
CREATE TABLE queue_entries (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    repo TEXT NOT NULL,
    pull TEXT NOT NULL,
    title TEXT,
    base_ref TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    queued_by TEXT NOT NULL,
    batch_ref TEXT,
    landed_sha TEXT,
    created_at INTEGER NOT NULL,
    finished_at INTEGER
) STRICT;
CREATE INDEX queue_entries_by_pull ON queue_entries (repo, pull);
CREATE UNIQUE INDEX queue_entries_open ON queue_entries (repo, pull) WHERE finished_at IS NULL;

-- The state of each branch's queue, as JSON, while it has an entry.
CREATE TABLE queue_lanes (
    repo TEXT NOT NULL,
    base_ref TEXT NOT NULL,
    lane TEXT NOT NULL,
    PRIMARY KEY (repo, base_ref)
) STRICT;

-- Refs that we may have pushed. Each is deleted once no lane uses it and `keep_until` has passed.
CREATE TABLE batch_refs (
    repo TEXT NOT NULL,
    ref TEXT NOT NULL,
    keep_until INTEGER NOT NULL,
    PRIMARY KEY (repo, ref)
) STRICT, WITHOUT ROWID;
