-- The time by which history ages, as JSON in one row.
CREATE TABLE retention_clock (id INTEGER PRIMARY KEY CHECK (id = 1), clock TEXT NOT NULL) STRICT;

-- The part that a series measures, or empty.
ALTER TABLE series ADD COLUMN serial TEXT NOT NULL DEFAULT '';

-- One time of one part in one node. `stay` is JSON, and the other columns are taken from it.
CREATE TABLE stays (
    id INTEGER PRIMARY KEY,
    serial TEXT NOT NULL,
    node TEXT NOT NULL,
    removed INTEGER,
    has_faults INTEGER NOT NULL,
    words TEXT NOT NULL,
    stay TEXT NOT NULL
) STRICT;
CREATE INDEX stays_by_serial ON stays (serial, words);
CREATE INDEX open_stays ON stays (node) WHERE removed IS NULL;
CREATE INDEX ended_stays ON stays (has_faults, removed) WHERE removed NOT NULL;
