-- +goose Up

-- A carrier's own part of a table's definition, as an edits.Table.
CREATE TABLE edit_tables (
    table_name text PRIMARY KEY,
    definition jsonb NOT NULL,
    applied_by text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- One that is taken back stays, since a result may have relied on it.
CREATE TABLE nil_periods (
    table_name  text NOT NULL,
    month       text NOT NULL,
    company     text NOT NULL,
    state       text NOT NULL,
    reason      text NOT NULL,
    recorded_by text NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT now(),
    removed_by  text,
    removed_at  timestamptz
);
CREATE UNIQUE INDEX ON nil_periods (table_name, month, company, state) WHERE removed_by IS NULL;

-- What the sandbox found in a scan of a table, when the table was in that state. Any row can be deleted.
CREATE TABLE table_answers (
    table_name text,
    question   text,
    state      text NOT NULL,
    answer     json NOT NULL,
    saved_on   date NOT NULL DEFAULT current_date,
    PRIMARY KEY (table_name, question)
);
