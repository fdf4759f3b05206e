-- JSON: `Summary`. `words` is all that a search looks through, in lower case.
ALTER TABLE runs ADD summary TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD words TEXT NOT NULL DEFAULT '';
UPDATE runs SET words = lower(' ' || coalesce('#' || pull, replace(ref, 'refs/heads/', '')) || ' ' || workflow || ' ');
CREATE INDEX runs_for_search
  ON runs (position, repo, ref, workflow, status, node, attempts, created_at, sha, head_sha, words);

ALTER TABLE repos ADD default_branch TEXT;

-- What people did.
CREATE TABLE actions (
  run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
  verb TEXT NOT NULL,
  actor TEXT NOT NULL,
  at INTEGER NOT NULL
) STRICT;
CREATE INDEX actions_by_run ON actions (run);

-- How each workflow last ended on the default branch, and on its schedule.
CREATE TABLE verdicts (
  repo TEXT NOT NULL,
  workflow TEXT NOT NULL,
  event TEXT NOT NULL,
  number INTEGER NOT NULL,
  is_red INTEGER NOT NULL,
  PRIMARY KEY (repo, workflow, event)
) STRICT, WITHOUT ROWID;

-- The changes of those that people are yet to be told.
CREATE TABLE notices (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run TEXT NOT NULL,
  is_red INTEGER NOT NULL,
  reason TEXT
) STRICT;

-- The ids of the tests that an attempt ran. Attempts that ran the same tests share a row.
CREATE TABLE test_sets (
  digest BLOB PRIMARY KEY,
  ids BLOB NOT NULL
) STRICT;

-- An attempt that had reports. A test that ran and is not in `failed` passed, so it needs no row.
CREATE TABLE tested_attempts (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  run TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  repo TEXT NOT NULL,
  -- `WORKFLOW`, or `WORKFLOW/CELL`.
  workflow TEXT NOT NULL,
  -- NULL once the attempt has left the history.
  test_set BLOB,
  node TEXT NOT NULL,
  hardware TEXT NOT NULL,
  failed BLOB NOT NULL,
  flaked BLOB NOT NULL,
  -- JSON: `TestSummary`. It is last, so that reading the history does not touch it.
  summary TEXT NOT NULL,
  UNIQUE (run, attempt),
  FOREIGN KEY (run, attempt) REFERENCES attempts ON DELETE CASCADE
) STRICT;
CREATE INDEX test_history ON tested_attempts (repo, workflow, position) WHERE test_set NOT NULL;
CREATE INDEX tested_attempts_by_set ON tested_attempts (test_set);

CREATE TRIGGER drop_set_of_deleted AFTER DELETE ON tested_attempts BEGIN
  DELETE FROM test_sets WHERE digest = old.test_set
    AND NOT EXISTS (SELECT 1 FROM tested_attempts WHERE test_set = old.test_set);
END;
CREATE TRIGGER drop_set_of_forgotten AFTER UPDATE OF test_set ON tested_attempts BEGIN
  DELETE FROM test_sets WHERE digest = old.test_set
    AND NOT EXISTS (SELECT 1 FROM tested_attempts WHERE test_set = old.test_set);
END;
