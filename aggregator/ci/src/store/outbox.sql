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
