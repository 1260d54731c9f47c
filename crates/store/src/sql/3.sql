-- Times are microseconds since 1970. Columns named `sealed…` are encrypted.

-- Beside a row of the chain, and outside its hash: the approval that it names, to find a question's answer and
-- outcome, and its targets and question, which are cleared when they expire.
ALTER TABLE audit ADD COLUMN approval TEXT;
ALTER TABLE audit ADD COLUMN sealed_details BYTEA;
CREATE INDEX audit_approval ON audit (approval, seq) WHERE approval IS NOT NULL;
CREATE INDEX audit_details ON audit (at) WHERE sealed_details IS NOT NULL;
