-- +goose Up

-- A result that the node has waits for its release, whatever has become of later runs.
CREATE INDEX call_outcomes_received ON call_outcomes (call_id, version) WHERE state = 'received';
