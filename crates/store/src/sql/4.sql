-- Times are microseconds since 1970. Columns named `sealed…` are encrypted.

-- The parts of long questions, and of writes' long arguments and results. `handles` and `rests` hold the parts of their
-- own long texts, in the same columns. A part's `digest` is the 16 bytes of its text's id, and then its number in 4.
CREATE TABLE payload_parts (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires BIGINT NOT NULL,
    filled BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (principal, context, digest)
);
CREATE INDEX payload_parts_filled ON payload_parts (principal, filled);
