-- The open transactions of role $4 that no keeper has claimed (prefix $1) within the
-- lease ($2 seconds). Given some of them in $3, it ends and returns just those.
WITH sessions AS MATERIALIZED (
    SELECT pid, usename, xact_start, state_change, query, pid || ' ' || xact_start AS transaction
    FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
), unclaimed AS MATERIALIZED (
    SELECT pid, transaction
    FROM sessions AS run
    WHERE usename = $4 AND xact_start < now() - interval '1 second'
      AND NOT EXISTS (
          SELECT FROM sessions AS keeper
          WHERE starts_with(keeper.query, $1)
            AND coalesce(keeper.xact_start, keeper.state_change) > now() - make_interval(secs => $2)
            AND (keeper.pid = run.pid OR strpos(split_part(keeper.query, '*/', 1), ' ' || run.pid || ' ') > 0))
)
SELECT transaction
FROM unclaimed
WHERE CASE WHEN $3::text[] IS NULL THEN true WHEN transaction = ANY ($3) THEN pg_terminate_backend(pid) END
