-- +goose Up

-- The accepts that are under way. They stand apart from load_runs, whose row an accept keeps locked.
CREATE UNLOGGED TABLE load_accepts (
    run         bigint PRIMARY KEY,
    accepted_by text        NOT NULL,
    percent     integer     NOT NULL,
    alive_at    timestamptz NOT NULL
);
