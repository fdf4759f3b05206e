-- The time by which history ages, as JSON in one row.
CREATE TABLE retention_clock (id INTEGER PRIMARY KEY CHECK (id = 1), clock TEXT NOT NULL) STRICT;
