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
