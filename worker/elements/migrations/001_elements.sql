-- +goose Up

CREATE TABLE element_versions (
    name       text COLLATE "C",
    version    integer,
    definition jsonb       NOT NULL,
    applied_by text        NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, version)
);

CREATE TABLE element_requests (
    name         text PRIMARY KEY,
    period       text        NOT NULL,
    starts       date        NOT NULL,
    ends         date        NOT NULL,
    due          date,
    instructions text        NOT NULL,
    made_by      text        NOT NULL,
    made_at      timestamptz NOT NULL DEFAULT now()
);

-- Every template that was ever issued is kept, since it may still come back.
-- A recipient who is still asked has one that is current.
CREATE TABLE element_templates (
    id        text PRIMARY KEY,
    request   text    NOT NULL REFERENCES element_requests,
    recipient text    NOT NULL,
    current   boolean NOT NULL,
    elements  text[]  NOT NULL,
    versions  integer[] NOT NULL,
    keys      jsonb   NOT NULL,
    row_count integer NOT NULL
);
CREATE INDEX ON element_templates (request, recipient);

-- A segment is what one file gave. A replaced one keeps its values only while a delivery's lineage needs them.
CREATE TABLE element_segments (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    request        text        NOT NULL REFERENCES element_requests,
    recipient      text        NOT NULL,
    template       text        NOT NULL REFERENCES element_templates,
    state          text        NOT NULL,
    -- Whether its values are in element_values.
    held           boolean     NOT NULL DEFAULT true,
    held_since     timestamptz NOT NULL DEFAULT now(),
    file           text        NOT NULL,
    digest         text        NOT NULL,
    archive_digest text,
    -- The version of each element that has a value in it.
    versions       jsonb       NOT NULL,
    value_count    integer     NOT NULL,
    blank          integer     NOT NULL,
    rejected       integer     NOT NULL,
    -- Its place in the history of loads, which has its rejects.
    run            bigint      NOT NULL,
    collected_by   text        NOT NULL,
    collected_at   timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON element_segments (request, recipient) WHERE state <> 'replaced';
CREATE INDEX ON element_segments (request, recipient, digest);

-- identifiers is a JSON object with its keys in order, so that equal ones are equal as text.
CREATE TABLE element_values (
    segment     bigint  NOT NULL,
    version     integer NOT NULL,
    period      text COLLATE "C" NOT NULL,
    element     text COLLATE "C" NOT NULL,
    identifiers text COLLATE "C" NOT NULL,
    value       text COLLATE "C" NOT NULL,
    cell        text COLLATE "C" NOT NULL
) PARTITION BY LIST (period);
CREATE INDEX ON element_values (segment);

CREATE TABLE element_deliveries (
    name     text PRIMARY KEY,
    report   jsonb    NOT NULL,
    segments bigint[] NOT NULL
);

-- Where each key went, as the dictionaries were when the delivery was built. One with no dictionary has no rows here.
CREATE TABLE element_delivery_keys (
    delivery    text NOT NULL,
    identifiers text COLLATE "C" NOT NULL,
    -- Keys that translate to the same have the same entity.
    entity      integer NOT NULL,
    target      jsonb NOT NULL
);
CREATE INDEX ON element_delivery_keys (delivery);
