-- +goose Up

-- Revoked tokens stay, so that a name in an audit trail can be traced.
CREATE TABLE tokens (
    hash       text PRIMARY KEY,
    name       text        NOT NULL,
    role       text        NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    created_by text        NOT NULL,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON tokens (lower(name)) WHERE revoked_at IS NULL;
