-- `record` is JSON.
CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- `snapshot` is a nodewell.v1.Snapshot. It stands apart since it is large and changes less often.
CREATE TABLE snapshots (node TEXT PRIMARY KEY, snapshot BLOB NOT NULL) STRICT;

-- Tokens, silences, alarms and what each webhook was sent, as JSON in one row.
CREATE TABLE ledger (id INTEGER PRIMARY KEY CHECK (id = 1), ledger TEXT NOT NULL) STRICT;

-- `node` is empty for the aggregator itself. `origin` is an agent's id for the event, and makes a
-- second copy harmless. `event` is JSON. Ids are never reused, since webhooks go by them.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    node TEXT NOT NULL,
    origin INTEGER,
    at INTEGER NOT NULL,
    is_alert INTEGER NOT NULL,
    event TEXT NOT NULL,
    UNIQUE (node, origin)
) STRICT;
CREATE INDEX events_by_node ON events (node, id);

CREATE TABLE series (
    node TEXT NOT NULL,
    number INTEGER NOT NULL,
    check_id TEXT NOT NULL,
    identity TEXT NOT NULL,
    key TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (node, number)
) STRICT, WITHOUT ROWID;

-- All of a node's series over one span of time: a row for each point would be a hundred times the work.
CREATE TABLE buckets (
    node TEXT NOT NULL,
    seconds INTEGER NOT NULL,
    at INTEGER NOT NULL,
    spreads BLOB NOT NULL
) STRICT;
CREATE INDEX buckets_by_node ON buckets (node, seconds, at);
