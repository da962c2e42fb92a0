-- The relations of the base schema $1 and all partitions, with whether the pattern role $2 can read each. It takes no
-- table's lock. The version changes with every TRUNCATE, rewrite, rename, grant, new query, policy or parent.
SELECT c.oid, c.relname::text, c.relnamespace = base.oid, c.relkind::text, c.relrowsecurity,
       coalesce(has_any_column_privilege($2::name, c.oid, 'SELECT'), false),
       coalesce(has_table_privilege(c.oid, 'SELECT'), false),
       coalesce(above.parents, '{}'),
       concat_ws(' ', c.oid, c.xmin, above.parents,
                 CASE WHEN c.relhasrules THEN ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid) END,
                 CASE WHEN c.relrowsecurity THEN ARRAY(SELECT xmin FROM pg_policy WHERE polrelid = c.oid ORDER BY oid) END),
       CASE WHEN c.relhasrules THEN ARRAY(
           SELECT DISTINCT refobjid
           FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
           WHERE ev_class = c.oid AND refclassid = 'pg_class'::regclass AND refobjid <> c.oid) ELSE '{}' END
FROM pg_class AS c
JOIN pg_namespace AS base ON base.nspname = $1
LEFT JOIN (SELECT inhrelid, array_agg(inhparent ORDER BY inhseqno) AS parents FROM pg_inherits GROUP BY inhrelid) AS above
       ON above.inhrelid = c.oid
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND (c.relnamespace = base.oid OR above.parents IS NOT NULL)
ORDER BY c.oid
