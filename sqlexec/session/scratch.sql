-- Which of the backends $1 have been writing while the database's uncommitted
-- relations exceed $2 bytes. Those are the files that no visible relation accounts
-- for. The subqueries run only if there is such a backend, and the sum only if the
-- whole database is that large.
SELECT pid
FROM unnest($1::integer[]) AS claimed, pg_stat_get_activity(claimed)
WHERE CASE
    WHEN backend_xid IS NULL OR xact_start > now() - interval '1 second' THEN false
    WHEN (SELECT pg_database_size(current_database())) <= $2::bigint THEN false
    ELSE (SELECT pg_database_size(current_database())) - (
        SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind IN ('r', 'm', 'S') AND NOT relisshared
    ) > $2::bigint
END
