-- +goose Up

-- The form of pending, of written and of a held run's parts.
ALTER TABLE load_runs ADD format integer NOT NULL DEFAULT 1;
