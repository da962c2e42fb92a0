-- +goose Up

-- The bulk.BookedRows of a reject, by which it counts toward the general ledger's totals. They name
-- no policyholder, and outlast retention, since a dismissed reject stays a reconciling item.
ALTER TABLE load_rejects ADD booked jsonb;
