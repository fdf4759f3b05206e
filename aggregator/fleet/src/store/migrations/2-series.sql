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
