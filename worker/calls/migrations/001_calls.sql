-- +goose Up

-- Every change to a call locks its row here first. A row can come before any
-- version does, to remember a notice that arrived early.
CREATE TABLE calls (
    id                text PRIMARY KEY,
    events            integer NOT NULL DEFAULT 0,
    trail_length      integer NOT NULL DEFAULT 0,
    trail_head        text    NOT NULL DEFAULT '',
    liked             boolean NOT NULL DEFAULT false,
    consented         boolean NOT NULL DEFAULT false,
    on_hold           boolean NOT NULL DEFAULT false,
    cancelled_through integer NOT NULL DEFAULT 0,
    closed_through    integer NOT NULL DEFAULT 0,
    disposition       text    NOT NULL DEFAULT ''
) WITH (fillfactor = 80);

-- state is that of the current run.
CREATE TABLE call_versions (
    call_id         text,
    version         integer,
    position        bigint GENERATED ALWAYS AS IDENTITY,
    body_digest     text        NOT NULL,
    approval_digest text        NOT NULL,
    pattern_digest  text        NOT NULL,
    name            text        NOT NULL,
    requester       text        NOT NULL,
    jurisdiction    text        NOT NULL,
    line            text        NOT NULL,
    deadline        timestamptz,
    offered_at      timestamptz NOT NULL,
    latest          boolean     NOT NULL,
    state           text        NOT NULL,
    run             integer     NOT NULL,
    changed_at      timestamptz NOT NULL,
    approved_by     text        NOT NULL,
    reason          text        NOT NULL,
    disposition     text        NOT NULL,
    PRIMARY KEY (call_id, version)
);
CREATE INDEX ON call_versions (position) WHERE latest;
CREATE INDEX ON call_versions (state, position);
CREATE INDEX call_versions_waiting ON call_versions (coalesce(deadline, '9999-01-01 00:00+00'), position)
    WHERE state IN ('draft', 'offered', 'held', 'failed', 'received');

-- Apart from call_versions, so that a change of state does not copy them.
CREATE TABLE call_bodies (
    call_id   text,
    version   integer,
    body      bytea NOT NULL,
    rehearsal bytea,
    PRIMARY KEY (call_id, version)
);

-- The key is what makes it one outcome per run. bundle is null once the pages are deleted.
CREATE TABLE call_outcomes (
    call_id    text,
    version    integer,
    run        integer,
    state      text        NOT NULL,
    changed_at timestamptz NOT NULL,
    bundle     uuid,
    digest     text        NOT NULL,
    row_count  bigint      NOT NULL,
    flagged    boolean     NOT NULL,
    sent_by    text        NOT NULL,
    at_node    boolean     NOT NULL,
    manifest   bytea,
    report     bytea       NOT NULL,
    PRIMARY KEY (call_id, version, run)
);

-- Patterns that a person has approved, with the latest such approval. Policy
-- trusts one until a person says no to a result of it.
CREATE TABLE approved_patterns (
    digest      text PRIMARY KEY,
    name        text        NOT NULL,
    call_id     text        NOT NULL,
    version     integer     NOT NULL,
    approved_by text        NOT NULL,
    approved_at timestamptz NOT NULL,
    trusted     boolean     NOT NULL DEFAULT true
);
CREATE INDEX ON approved_patterns (name, approved_at);

-- Every inbound message. A refused one keeps its code, reason and first bytes.
CREATE TABLE inbox (
    digest  text,
    subject text,
    at      timestamptz NOT NULL DEFAULT now(),
    code    text,
    reason  text,
    excerpt bytea,
    PRIMARY KEY (digest, subject)
);
CREATE INDEX ON inbox (at) WHERE code IS NOT NULL;
