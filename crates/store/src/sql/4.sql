-- Times are microseconds since 1970. Columns named `sealed…` are encrypted.

-- The parts of long texts: the `arguments` and `result` of the operation that is their owner, and a principal's
-- `question`. `handles` and `rests` hold the parts of their own. In all three tables, a part's `digest` is the 16 bytes
-- of its text's id, and then its number in 4.
CREATE TABLE parts (
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (owner, kind, digest)
);
