-- Commits whose rows have yet to reach the other tables. `changes` is a JSON list of [table, key..., value].
CREATE TABLE journal (run VARCHAR NOT NULL, event BIGINT NOT NULL, changes BLOB NOT NULL);

-- The primary keys go. Their indexes grow in memory with the history, and no read used them.
-- One writer replaces a row by deleting it first, and so keeps the keys unique.
CREATE TABLE new_runs AS FROM runs;
DROP TABLE runs;
ALTER TABLE new_runs RENAME TO runs;

CREATE TABLE new_nodes AS FROM nodes;
DROP TABLE nodes;
ALTER TABLE new_nodes RENAME TO nodes;

CREATE TABLE new_sources AS FROM sources;
DROP TABLE sources;
ALTER TABLE new_sources RENAME TO sources;

CREATE TABLE new_inbox AS FROM inbox;
DROP TABLE inbox;
ALTER TABLE new_inbox RENAME TO inbox;

CREATE TABLE new_executions AS FROM executions;
DROP TABLE executions;
ALTER TABLE new_executions RENAME TO executions;

CREATE TABLE new_blobs AS FROM blobs;
DROP TABLE blobs;
ALTER TABLE new_blobs RENAME TO blobs;

CREATE TABLE new_diffs AS FROM diffs;
DROP TABLE diffs;
ALTER TABLE new_diffs RENAME TO diffs;
