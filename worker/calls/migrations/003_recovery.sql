-- +goose Up

-- The stream has events of a call in doubt that the worker could not take for its own. Policy
-- sends and releases nothing of it, and its next run is numbered past runs_used.
ALTER TABLE calls
    ADD in_doubt  boolean NOT NULL DEFAULT false,
    ADD runs_used integer NOT NULL DEFAULT 0;

-- A paused result was sent, and may have been withheld in the time that the ledger lost.
ALTER TABLE call_outcomes ADD paused boolean NOT NULL DEFAULT false;
CREATE INDEX ON call_outcomes (call_id) WHERE paused;

-- A row for each time that the ledger was found to be out of step with the out stream.
CREATE TABLE call_recoveries (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at             timestamptz NOT NULL DEFAULT now(),
    -- The ledger went back in time. Otherwise there were only events in doubt.
    rewound        boolean NOT NULL,
    -- The stream could not say what had been decided since, and nobody has yet run `calls resume`.
    policy_paused  boolean NOT NULL,
    -- What was found, in words. It is null until the recovery is complete.
    finding        text,
    resumed_by     text
);
CREATE INDEX ON call_recoveries (id) WHERE policy_paused;
