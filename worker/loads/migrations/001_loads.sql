-- +goose Up

-- A table's row is the lock that its writers take turns by. Its version counts their runs.
CREATE TABLE load_tables (
    name    text PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0
);

CREATE TABLE load_runs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    state        text        NOT NULL,
    feed         text        NOT NULL,
    tables       text[]      NOT NULL,
    -- The run as the API shows it, and apart from that its record values.
    report       jsonb       NOT NULL,
    record_values jsonb,
    -- While it runs: its session, its last sign of life and the records read.
    backend      integer,
    alive_at     timestamptz NOT NULL DEFAULT now(),
    progress     bigint      NOT NULL DEFAULT 0,
    -- Of its records, and of the file in a folder that they came from.
    digest       text        NOT NULL DEFAULT '',
    stamp        text        NOT NULL DEFAULT '',
    -- What accepting it needs, while it is held; what undoing it needs, once applied.
    pending      jsonb,
    written      jsonb,
    rejects_header bytea,
    open_rejects bigint      NOT NULL DEFAULT 0,
    -- Set once retention has removed its record values.
    expired      boolean     NOT NULL DEFAULT false
);
CREATE INDEX ON load_runs (feed, id);
CREATE INDEX ON load_runs (digest) WHERE digest <> '';
CREATE INDEX ON load_runs (feed, stamp) WHERE stamp <> '';
CREATE INDEX ON load_runs (state) WHERE state IN ('running', 'held');
CREATE INDEX ON load_runs (id) WHERE open_rejects > 0;
CREATE INDEX ON load_runs (alive_at) WHERE NOT expired;

CREATE TABLE load_rejects (
    run          bigint,
    number       bigint,
    line         bigint NOT NULL,
    key          text   NOT NULL,
    field        text   NOT NULL,
    reason       text   NOT NULL,
    -- Its line of the rejects file.
    record       bytea  NOT NULL,
    settled_by   bigint,
    dismissed_by text,
    dismissal    text,
    PRIMARY KEY (run, number)
);
CREATE INDEX ON load_rejects (settled_by) WHERE settled_by IS NOT NULL;

CREATE TABLE load_journals (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_name text NOT NULL,
    feed       text NOT NULL,
    UNIQUE (table_name, feed)
);

-- Each version of a table. xid places it before or after a snapshot.
CREATE TABLE load_versions (
    table_name text,
    version    bigint,
    run        bigint      NOT NULL,
    xid        xid8        NOT NULL DEFAULT pg_current_xact_id(),
    at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- The rows that it changed, and the rejects of earlier runs that it closed.
    changed    bigint      NOT NULL,
    settled    bigint      NOT NULL,
    PRIMARY KEY (table_name, version)
);
CREATE INDEX ON load_versions (run);

-- The earlier runs whose data a version changed. Run 0 stands for rows of any.
CREATE TABLE load_revisions (
    table_name text,
    version    bigint,
    revised    bigint,
    kind       text NOT NULL,
    PRIMARY KEY (table_name, version, revised)
);
CREATE INDEX ON load_revisions (revised);

CREATE TABLE load_readers (
    reader     text,
    table_name text,
    version    bigint  NOT NULL,
    sent       boolean NOT NULL DEFAULT false,
    PRIMARY KEY (reader, table_name)
);
CREATE INDEX ON load_readers (table_name, version) WHERE sent;

-- When each feed's tables will have waited too long for it.
CREATE TABLE load_deadlines (
    feed    text PRIMARY KEY,
    tables  text[]      NOT NULL,
    late_at timestamptz NOT NULL
);
CREATE INDEX ON load_deadlines (late_at);

-- What makes a reader stale: revisions after its snapshot, still in force, of data from before it.
CREATE VIEW load_staleness AS
SELECT reader.reader, reader.sent, revision.table_name, revision.revised, revision.kind, version.run, version.at, run.feed
FROM load_readers AS reader
JOIN load_revisions AS revision ON revision.table_name = reader.table_name AND revision.version > reader.version
JOIN load_versions AS version ON (version.table_name, version.version) = (revision.table_name, revision.version)
JOIN load_runs AS run ON run.id = version.run AND run.state <> 'undone'
WHERE revision.revised = 0 OR EXISTS (
    SELECT FROM load_versions AS seen WHERE seen.run = revision.revised AND seen.table_name = reader.table_name AND seen.version <= reader.version);
