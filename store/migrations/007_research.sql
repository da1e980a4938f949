-- Studies and programmes. They have the shape that `store/standalone.py` reads, and `topic` is the study's id.
INSERT INTO counters VALUES ('study', 0), ('programme', 0);

CREATE TABLE studies (id VARCHAR NOT NULL, topic VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE programmes (id VARCHAR NOT NULL, topic VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE study_deliverables (id VARCHAR NOT NULL, topic VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE study_steps (id VARCHAR NOT NULL, topic VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
CREATE TABLE study_calls (id VARCHAR NOT NULL, topic VARCHAR NOT NULL, position BIGINT NOT NULL, record VARCHAR NOT NULL);
