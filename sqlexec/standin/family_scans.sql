-- How often this transaction has scanned the tables, their partitions and their indexes.
WITH RECURSIVE family (member) AS (
    SELECT unnest(ARRAY[%s]::regclass[])::oid
    UNION
    SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
)
SELECT sum(pg_stat_get_xact_numscans(relation))
FROM (SELECT member FROM family UNION ALL SELECT indexrelid FROM pg_index JOIN family ON indrelid = member) AS scanned (relation)
