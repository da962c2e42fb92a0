-- +goose Up

-- How a result differs from another, where that is too costly to find out for each review. Both are named by their
-- digests, and against is empty for the result's own figures as they would now be. A summary quotes values, so it is
-- deleted with the rows of either.
CREATE TABLE call_changes (
    result  text,
    against text,
    summary bytea NOT NULL,
    PRIMARY KEY (result, against)
);
CREATE INDEX ON call_changes (against);

-- For the earlier answers to a pattern.
CREATE INDEX ON call_versions (pattern_digest, position);
