-- +goose Up

-- The server's identity changes with a restore or a failover, and not with a restart.
-- A promotion records its timeline with the end of recovery, ahead of the next checkpoint.
CREATE FUNCTION server_identity() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws('/', system_identifier, greatest(timeline_id, min_recovery_end_timeline), pg_relation_filepath('datacall.facts'))
    FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()
$$;

-- One row: the ledger knows of every message on this stream up to this position.
-- went_on says that calls have gone on since a restart without a comparison, because the broker was down.
CREATE TABLE bookmark (
    server   text    NOT NULL,
    stream   text    NOT NULL,
    position bigint  NOT NULL,
    went_on  boolean NOT NULL DEFAULT false
) WITH (fillfactor = 10);
INSERT INTO bookmark SELECT server_identity(), coalesce((SELECT value FROM facts WHERE name = 'out_stream'), ''), 0;

-- At most one row, which says that the ledger has been compared with the stream in
-- this life of the database. A crash or a promotion empties an unlogged table, and
-- any other way back in time gives another life. term names the relay that compared,
-- and is empty while calls go on without the broker.
CREATE UNLOGGED TABLE clearance (
    life text NOT NULL,
    term text NOT NULL
);

CREATE FUNCTION database_life() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('datacall.clearance'))
$$;

-- life is the one in which the bookmark was last compared with the stream.
ALTER TABLE bookmark ADD life text NOT NULL DEFAULT database_life();

-- It raises, so that it can be sent in one batch with what it guards. Null is any term.
-- +goose StatementBegin
CREATE FUNCTION require_clearance(wanted text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM clearance WHERE life = database_life() AND term = coalesce(wanted, term);
    IF NOT FOUND THEN
        RAISE 'the ledger has yet to be compared with the stream' USING ERRCODE = 'DC002';
    END IF;
END $$;
-- +goose StatementEnd

ALTER TABLE outbox ADD again boolean NOT NULL DEFAULT false;

-- A sequence goes back with the database, and a worker could take a new job for one that it held.
ALTER TABLE jobs ALTER id DROP IDENTITY;
ALTER TABLE jobs ALTER id SET DEFAULT (random() * 2 ^ 52)::bigint;
