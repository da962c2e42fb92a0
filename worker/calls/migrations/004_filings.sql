-- +goose Up

-- A filing is a row of calls whose id starts with 'filing.'. Its trail says which files it has.

-- Files that are kept for good, each once: forms, attachments, receipts and what was filed.
CREATE TABLE filing_files (
    digest text PRIMARY KEY,
    bundle uuid NOT NULL
);

-- How a run's result fits its form, with the files that it made until they are filed. Run 0
-- is the check of the rehearsal's columns. basis names what the row was made from.
CREATE TABLE filing_fills (
    call_id text,
    version integer,
    run     integer,
    basis   text  NOT NULL,
    fill    bytea NOT NULL,
    PRIMARY KEY (call_id, version, run)
);

-- opened counts the periods whose filings have been opened.
CREATE TABLE filing_series (
    id         text PRIMARY KEY,
    template   bytea       NOT NULL,
    opened     integer     NOT NULL,
    started_by text        NOT NULL,
    started_at timestamptz NOT NULL,
    ended_by   text        NOT NULL,
    ended_at   timestamptz
);
