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
