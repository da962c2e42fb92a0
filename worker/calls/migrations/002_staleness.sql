-- +goose Up

ALTER TABLE call_outcomes
    -- What a result read, the state that this was in when its figures were last known, and when that was.
    ADD tables text[] NOT NULL DEFAULT '{}',
    ADD data_state text NOT NULL DEFAULT '',
    ADD checked_at timestamptz NOT NULL DEFAULT 'epoch',
    -- Why the result is stale, or empty.
    ADD stale text NOT NULL DEFAULT '',
    -- Of the records that a failed run names, where a person may leave them out.
    ADD records_digest text NOT NULL DEFAULT '';

UPDATE call_outcomes SET tables = ARRAY(SELECT json_array_elements_text(convert_from(report, 'UTF8')::json -> 'tables'))
WHERE bundle IS NOT NULL;

CREATE INDEX call_outcomes_watched ON call_outcomes (checked_at)
    WHERE state IN ('held', 'sent', 'received', 'released') AND tables <> '{}';

-- When a worker last noticed that a table had been written.
CREATE TABLE call_table_activity (
    table_name text PRIMARY KEY,
    stamp      text NOT NULL,
    noticed_at timestamptz NOT NULL
);
