-- +goose Up

-- The general ledger's figures. One that is replaced or removed stays, since a result may have relied on it.
CREATE TABLE book_totals (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    company_code text        NOT NULL,
    state        text        NOT NULL,
    line         text        NOT NULL,
    measure      text        NOT NULL,
    period       text        NOT NULL,
    amount       numeric     NOT NULL,
    tolerance    text        NOT NULL,
    file         text        NOT NULL,
    file_line    bigint      NOT NULL,
    sha256       text        NOT NULL,
    loaded_by    text        NOT NULL,
    loaded_at    timestamptz NOT NULL DEFAULT now(),
    ended_by     text,
    ended_at     timestamptz
);
CREATE UNIQUE INDEX ON book_totals (company_code, state, line, measure, period) WHERE ended_at IS NULL;

CREATE TABLE book_acceptances (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    total       bigint      NOT NULL REFERENCES book_totals,
    difference  numeric     NOT NULL,
    reason      text        NOT NULL,
    accepted_by text        NOT NULL,
    accepted_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON book_acceptances (total, id);
