-- +goose Up

CREATE TABLE feeds (
    name         text PRIMARY KEY,
    version      integer NOT NULL,
    extends      text    NOT NULL,
    -- A removed feed keeps its versions, and its rows stay its own if it is applied again.
    removed      boolean NOT NULL DEFAULT false,
    next_run     timestamptz,
    last_success timestamptz
);

CREATE TABLE feed_versions (
    name       text REFERENCES feeds,
    version    integer,
    definition text        NOT NULL,
    resolved   text        NOT NULL,
    applied_by text        NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, version)
);
