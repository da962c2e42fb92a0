WITH RECURSIVE family (member) AS (
    SELECT %s::regclass::oid
    UNION
    SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
)
SELECT max(pg_relation_size(member)) / current_setting('block_size')::integer FROM family
