-- +goose Up

-- The requester's key that the version came signed with, whether or not it is pinned.
ALTER TABLE call_versions ADD signer_key text NOT NULL DEFAULT '';

-- The total of other carriers' results that the node has shared. A call has one at most.
CREATE TABLE call_totals (
    call_id  text PRIMARY KEY,
    version  integer NOT NULL,
    carriers integer NOT NULL,
    total    bytea   NOT NULL
);

CREATE TABLE call_total_pages (
    call_id text,
    number  integer,
    page    bytea NOT NULL,
    PRIMARY KEY (call_id, number)
);
