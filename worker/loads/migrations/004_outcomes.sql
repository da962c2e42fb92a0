-- +goose Up

-- One row: the base schema, which each worker sets at its start.
CREATE TABLE load_schema (name text NOT NULL);
INSERT INTO load_schema VALUES ('');

-- The relations of the base schema that have these names now.
-- +goose StatementBegin
CREATE FUNCTION load_relations(names text[]) RETURNS regclass[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Unlike an SQL function, this keeps its plan from one call to the next.
    RETURN ARRAY(
        SELECT pg_class.oid::regclass FROM datacall.load_schema, pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
        WHERE nspname = load_schema.name::name AND relname = ANY (names::name[]));
END $$;
-- +goose StatementEnd

ALTER TABLE load_runs
    -- Its tables, under whatever names they are given later. A dump writes a regclass by name, so it outlasts a restore.
    ADD relations         regclass[],
    -- The caller's own name for the run, by which it finds the run if the answer is lost.
    ADD request_id        text UNIQUE,
    -- The bytes of the file in a folder that it took.
    ADD file_size         bigint NOT NULL DEFAULT 0,
    ADD file_digest       text   NOT NULL DEFAULT '',
    -- Rejects that will not be corrected, and that results still count as missing.
    ADD dismissed_rejects bigint NOT NULL DEFAULT 0;
CREATE INDEX ON load_runs (id) WHERE open_rejects + dismissed_rejects > 0;

ALTER TABLE load_rejects
    ADD not_a_record   boolean NOT NULL DEFAULT false,
    -- Set if the run in settled_by rejected the record too.
    ADD rejected_again boolean NOT NULL DEFAULT false;

UPDATE load_runs SET dismissed_rejects = dismissed
FROM (SELECT run, count(*) AS dismissed FROM load_rejects WHERE dismissed_by IS NOT NULL AND settled_by IS NULL GROUP BY run) AS counted
WHERE id = run AND state = 'applied';

-- When a run last found the table empty. No row of an earlier run can be in it.
ALTER TABLE load_tables ADD empty_at timestamptz NOT NULL DEFAULT '-infinity';

-- The last sign of life of each long transaction, by its application_name.
CREATE UNLOGGED TABLE load_sessions (
    name     text PRIMARY KEY,
    alive_at timestamptz NOT NULL
);

DROP VIEW load_staleness;
DROP TABLE load_readers;
