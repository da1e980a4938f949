-- A comparison's replicates are rows of their own, so that recording one costs the same however many there are.
INSERT INTO counters VALUES ('comparison', 0);

CREATE TABLE comparisons (comparison VARCHAR NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE replicates (comparison VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
