-- The tables and views of the base schema, with what the pattern role can read of each.
WITH layout AS (
{{template "columns.sql" .}}
), ancestry AS (
{{template "ancestry.sql" .}}
), pattern AS (
    SELECT current_setting('datacall.pattern_role') AS role
)
SELECT relname::text,
       CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
       columns.readable IS NOT NULL,
       coalesce(columns.readable, '{}'),
       coalesce(columns.withheld, '{}'),
       coalesce(columns.private, '{}'),
       ARRAY(SELECT ancestor::regclass::text FROM ancestry
             WHERE descendant = pg_class.oid AND has_any_column_privilege(role, ancestor, 'SELECT') ORDER BY 1),
       pg_get_userbyid(relowner)::text,
       coalesce(starts_with(obj_description(pg_class.oid, 'pg_class'), {{literal .ViewMark}}), false)
FROM pattern, pg_class, LATERAL (
    SELECT array_agg(attname::text ORDER BY attnum) FILTER (WHERE may_read) AS readable,
           array_agg(attname::text ORDER BY attnum) FILTER (WHERE NOT may_read) AS withheld,
           array_agg(attname::text) FILTER (WHERE
               attidentity <> ''
               OR default_value ~ '^\(*nextval\('
               -- In a primary or unique key, a default that calls a function, such as gen_random_uuid(), generates it.
               OR (default_value ~ '\w\(' AND attgenerated = '' AND EXISTS (
                   SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND attnum = ANY (indkey)
                                          AND (indnkeyatts = 1 OR atttypid = 'uuid'::regtype)))
               OR (relname, attname) IN (SELECT table_name, column_name FROM layout WHERE NOT exposed)) AS private
    FROM pg_attribute
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    CROSS JOIN pg_get_expr(adbin, adrelid) AS default_value
    CROSS JOIN has_column_privilege(role, attrelid, attnum, 'SELECT') AS may_read
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
) AS columns
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_setting('datacall.base_schema'))
  AND relkind IN ('r', 'p', 'f', 'v', 'm')
ORDER BY relname
