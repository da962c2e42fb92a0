-- +goose Up

-- What one run did to one table. An undo has a row here, and no lines.
CREATE TABLE load_writes (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run       bigint   NOT NULL,
    relation  regclass NOT NULL,
    -- The rows that it left have an xmin from first_xid to last_xid. That is known to hold only while
    -- last_xid is this row's own xmin, which a restore changes, and the table is still in these files.
    first_xid xid      NOT NULL DEFAULT pg_current_xact_id()::xid,
    last_xid  xid,
    filenodes oid[]    NOT NULL,
    -- What its fingerprints are of. See bulk.Trace.
    columns   text[]   NOT NULL DEFAULT '{}',
    whole     boolean  NOT NULL DEFAULT false,
    keyed     boolean  NOT NULL DEFAULT false,
    serial    text     NOT NULL DEFAULT ''
);
CREATE INDEX ON load_writes (relation);
CREATE INDEX ON load_writes (run);

-- The rows of a write, in parts: a fingerprint of 8 bytes for each, and their lines, compressed.
CREATE TABLE load_lines (
    write        bigint REFERENCES load_writes ON DELETE CASCADE,
    part         integer,
    -- The values of the write's serial column that the part covers, or zeros.
    first_serial bigint NOT NULL,
    last_serial  bigint NOT NULL,
    fingerprints bytea  NOT NULL,
    lines        bytea  NOT NULL,
    PRIMARY KEY (write, part)
);
ALTER TABLE load_lines ALTER fingerprints SET STORAGE EXTERNAL, ALTER lines SET STORAGE EXTERNAL;
