-- +goose Up

CREATE TABLE facts (
    name  text PRIMARY KEY,
    value text NOT NULL
);

-- While a job is leased, due_at is the end of its lease: a dead worker's job
-- simply comes due again.
CREATE TABLE jobs (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind     text        NOT NULL,
    key      text        NOT NULL,
    payload  bytea,
    due_at   timestamptz NOT NULL,
    leased   boolean     NOT NULL DEFAULT false,
    attempt  integer     NOT NULL DEFAULT 0,
    failures integer     NOT NULL DEFAULT 0,
    UNIQUE (kind, key)
);
CREATE INDEX ON jobs (kind, due_at);

-- The fence raises, so that it can be sent in one batch with the COMMIT that it guards.
-- +goose StatementBegin
CREATE FUNCTION fence(job bigint, claimed integer, finished boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF finished THEN
        DELETE FROM jobs WHERE id = job AND attempt = claimed;
    ELSE
        PERFORM FROM jobs WHERE id = job AND attempt = claimed FOR UPDATE;
    END IF;
    IF NOT FOUND THEN
        RAISE 'job % has left attempt %', job, claimed USING ERRCODE = 'DC001';
    END IF;
END $$;
-- +goose StatementEnd

-- Parts arrive compressed.
CREATE TABLE parts (
    bundle uuid,
    number integer,
    data   bytea NOT NULL,
    PRIMARY KEY (bundle, number)
);
ALTER TABLE parts ALTER data SET STORAGE EXTERNAL;

-- A row carries its body, points at a part, or asks for a purge of its subject.
CREATE TABLE outbox (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    lane      text        NOT NULL,
    subject   text        NOT NULL,
    header    bytea,
    body      bytea,
    bundle    uuid,
    part      integer,
    purge     boolean     NOT NULL DEFAULT false,
    queued_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON outbox (lane);

CREATE TABLE unpublishable (
    subject text        NOT NULL,
    reason  text        NOT NULL,
    at      timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE audit (
    subject text,
    seq     integer,
    at      timestamptz NOT NULL,
    actor   text        NOT NULL,
    action  text        NOT NULL,
    detail  text        NOT NULL,
    hash    text        NOT NULL,
    PRIMARY KEY (subject, seq)
);
