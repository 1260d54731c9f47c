-- Times are microseconds since 1970. Columns named `sealed…` are encrypted.

-- Beside a row of the chain, and outside its hash: the approval that it names, to find a question's answer and
-- outcome, and its targets and question, which are cleared when they expire.
ALTER TABLE audit ADD COLUMN approval TEXT;
ALTER TABLE audit ADD COLUMN sealed_details BYTEA;
CREATE INDEX audit_approval ON audit (approval, seq) WHERE approval IS NOT NULL;
CREATE INDEX audit_details ON audit (at) WHERE sealed_details IS NOT NULL;

-- Lasting facts are numbered by the batch that brought them, so that a reader fetches only what it lacks. Every other
-- row has the greatest number, and is always fetched. A context that starts over gets a new `epoch`.
ALTER TABLE facts ADD COLUMN batch BIGINT NOT NULL DEFAULT 9223372036854775807;
CREATE INDEX facts_batch ON facts (principal, context, batch);
CREATE TABLE fact_batches (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    epoch TEXT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (principal, context)
);

-- As in `rests`: the principal's running total of bytes, up to and with the batch that this handle came in.
ALTER TABLE handles ADD COLUMN filled BIGINT NOT NULL DEFAULT 0;
CREATE INDEX handles_filled ON handles (principal, filled);
