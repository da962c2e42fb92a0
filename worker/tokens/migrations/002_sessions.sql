-- +goose Up

-- A session stands for a token in a browser. A ticket is traded, once, for a session.
CREATE TABLE sessions (
    hash       text PRIMARY KEY,
    token      text        NOT NULL REFERENCES tokens,
    is_ticket  boolean     NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (expires_at);
