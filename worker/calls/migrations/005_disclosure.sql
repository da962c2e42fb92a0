-- +goose Up

-- The withheld columns, as table.column, that the version's approver allowed its runs to read.
ALTER TABLE call_versions ADD allowed text[] NOT NULL DEFAULT '{}';

-- A person has sent a result of the pattern, and has said no to none since.
ALTER TABLE approved_patterns ADD sent boolean NOT NULL DEFAULT false;
UPDATE approved_patterns SET sent = true
WHERE trusted AND digest IN (
    SELECT pattern_digest FROM call_versions JOIN call_outcomes USING (call_id, version) WHERE sent_by NOT IN ('', 'policy'));

-- The fingerprints of a measured result's figures. Those of a result that was sent are kept for good.
CREATE TABLE call_prints (
    call_id          text,
    version          integer,
    run              integer,
    tables           text[] NOT NULL,
    prints           bytea  NOT NULL,
    -- The last sent_order that they were compared with.
    compared_through bigint NOT NULL,
    sent_order       bigint UNIQUE,
    PRIMARY KEY (call_id, version, run)
);
ALTER TABLE call_prints ALTER prints SET STORAGE EXTERNAL;

-- Its one row is locked by each send of a result with prints, so that two which are sent at once see each other.
CREATE TABLE call_prints_sent (last bigint NOT NULL);
INSERT INTO call_prints_sent VALUES (0);

-- Versions whose result policy would have sent but for what it discloses. It opens no gate for their patterns.
CREATE TABLE call_disclosure_holds (
    call_id        text,
    version        integer,
    pattern_digest text NOT NULL,
    PRIMARY KEY (call_id, version)
);
CREATE INDEX ON call_disclosure_holds (pattern_digest);
