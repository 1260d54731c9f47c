-- Before version 3 every change was made under one lock, which a write no longer takes. An older replica that is
-- still connected could therefore send a write beside a newer one, or undo its taint, so it is stopped here.
CREATE FUNCTION refuse_older_replica() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'a newer Hostward has upgraded this database, so upgrade this replica too';
END $$;

CREATE TRIGGER refuse_older_replica BEFORE INSERT ON operations
    WHEN (current_setting('hostward.locks', true) IS NULL) EXECUTE FUNCTION refuse_older_replica();
CREATE TRIGGER refuse_older_replica BEFORE INSERT ON contexts
    WHEN (current_setting('hostward.locks', true) IS NULL) EXECUTE FUNCTION refuse_older_replica();
