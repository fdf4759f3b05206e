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
