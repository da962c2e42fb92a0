-- The base schema's relations as the pattern role may see them. Any role can run this, and it locks none of them.
SET LOCAL search_path = pg_catalog, pg_temp;
SELECT json_build_object(
    'name', c.relname,
    'has_children', c.relhassubclass,
    'row_security', c.relrowsecurity,
    'is_view', c.relkind = 'v',
    'top', (SELECT relname FROM pg_class WHERE oid = coalesce(pg_partition_root(c.oid), c.oid)),
    'sources', (
        SELECT array_agg(DISTINCT source.relname)
        FROM pg_rewrite
        JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid AND refclassid = 'pg_class'::regclass
        JOIN pg_class AS source ON source.oid = refobjid AND source.oid <> c.oid AND source.relnamespace = c.relnamespace
        WHERE ev_class = c.oid AND c.relkind = 'v'),
    'locatable', c.relkind IN ('r', 'p', 'm')
                 AND has_column_privilege(role, c.oid, 'ctid', 'SELECT') AND has_column_privilege(role, c.oid, 'tableoid', 'SELECT'),
    'columns', (
        SELECT json_agg(json_build_object(
            'name', attname,
            'type', CASE WHEN atttypid < 16384 THEN format_type(atttypid, atttypmod)
                         WHEN typbasetype BETWEEN '1' AND '16383' THEN format_type(typbasetype, typtypmod)
                         WHEN typcategory = 'A' THEN 'text[]'
                         ELSE 'text' END,
            'exposed', has_column_privilege(role, c.oid, attnum, 'SELECT')) ORDER BY attnum)
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    'key', (
        SELECT array_agg(attname ORDER BY array_position(conkey, attnum))
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = c.oid AND contype IN ('p', 'u')
        GROUP BY pg_constraint.oid, contype HAVING bool_and(attnotnull)
        ORDER BY contype, pg_constraint.oid LIMIT 1))
FROM pg_class AS c, CAST(%s AS name) AS role
WHERE c.relnamespace = quote_ident(%s)::regnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND (NOT c.relispartition OR has_any_column_privilege(role, c.oid, 'SELECT'))
ORDER BY c.relname
