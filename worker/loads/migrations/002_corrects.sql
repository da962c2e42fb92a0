-- +goose Up

-- The _line and _reason that a reject's record had in a rejects file, by which that file still answers it.
ALTER TABLE load_rejects ADD corrects text NOT NULL DEFAULT '';
