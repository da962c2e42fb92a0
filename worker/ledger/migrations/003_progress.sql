-- +goose Up

-- What a job was doing when its lease was last renewed.
ALTER TABLE jobs ADD progress text NOT NULL DEFAULT '';
