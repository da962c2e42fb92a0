-- +goose Up

-- When the feed's folder was last found to have no new file.
ALTER TABLE feeds ADD found_nothing_at timestamptz;
