-- Each row holds its keys and one pydantic record as JSON, so a new field needs no migration.
-- There are no foreign keys: DuckDB can fail to update a row that one refers to.
CREATE TABLE counters (name VARCHAR PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO counters VALUES ('run', 0);

CREATE TABLE runs (run VARCHAR PRIMARY KEY, event BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE nodes (run VARCHAR, id BIGINT, record VARCHAR NOT NULL, PRIMARY KEY (run, id));
CREATE TABLE sources (run VARCHAR, id BIGINT, record VARCHAR NOT NULL, PRIMARY KEY (run, id));
CREATE TABLE inbox (run VARCHAR, id BIGINT, record VARCHAR NOT NULL, PRIMARY KEY (run, id));
CREATE TABLE executions (run VARCHAR, id BIGINT, node BIGINT, record VARCHAR NOT NULL, PRIMARY KEY (run, id));

-- Only ever appended to. `event` and `position` give the order.
CREATE TABLE events (run VARCHAR NOT NULL, number BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE verdicts (run VARCHAR NOT NULL, event BIGINT, position INTEGER, node BIGINT, record VARCHAR NOT NULL);
CREATE TABLE calls (run VARCHAR NOT NULL, event BIGINT, position INTEGER, node BIGINT, record VARCHAR NOT NULL);
CREATE TABLE notes (run VARCHAR NOT NULL, event BIGINT, position INTEGER, node BIGINT, record VARCHAR NOT NULL);
CREATE TABLE setups (run VARCHAR NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE curves (run VARCHAR NOT NULL, execution BIGINT NOT NULL, record VARCHAR NOT NULL);

-- The contents of editable files, by SHA-256.
CREATE TABLE blobs (run VARCHAR, digest VARCHAR, content BLOB NOT NULL, PRIMARY KEY (run, digest));

-- The lines that a node changes against its parent, for search.
CREATE TABLE diffs (run VARCHAR, node BIGINT, lines VARCHAR NOT NULL, PRIMARY KEY (run, node));
