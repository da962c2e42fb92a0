-- The tables and views of the base schema, with what the pattern role can read of each.
WITH ancestry AS (
{{template "ancestry.sql" .}}
), pattern AS (
    SELECT current_setting('datacall.pattern_role') AS role
)
SELECT relname::text,
       CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
       columns.readable IS NOT NULL,
       coalesce(columns.readable, '{}'),
       coalesce(columns.withheld, '{}'),
       coalesce(columns.generated, '{}'),
       coalesce(columns.texts, '{}'),
       coalesce(columns.flags, '{}'),
       (SELECT coalesce(json_agg(json_build_object('column', computed.attname, 'source', source.attname) ORDER BY computed.attnum), '[]')
        FROM pg_attrdef
        JOIN pg_attribute AS computed ON (computed.attrelid, computed.attnum) = (adrelid, adnum) AND computed.attgenerated <> ''
        JOIN pg_depend ON (classid, objid, refclassid, refobjid) = (pg_attrdef.tableoid, pg_attrdef.oid, pg_class.tableoid, adrelid)
        JOIN pg_attribute AS source ON (source.attrelid, source.attnum) = (adrelid, refobjsubid) AND source.attnum <> adnum
        WHERE adrelid = pg_class.oid),
       ARRAY(SELECT ancestor::regclass::text FROM ancestry
             WHERE descendant = pg_class.oid AND has_any_column_privilege(role, ancestor, 'SELECT') ORDER BY 1),
       pg_get_userbyid(relowner)::text,
       -- To read a view, or through a row policy, would run its owner's code with the administrator's rights.
       relkind IN ('r', 'p', 'm') AND relispopulated AND NOT relrowsecurity AND has_table_privilege(pg_class.oid, 'SELECT'),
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
                                          AND (indnkeyatts = 1 OR atttypid = 'uuid'::regtype)))) AS generated,
           array_agg(attname::text ORDER BY attnum) FILTER (WHERE typcategory = 'S') AS texts,
           array_agg(attname::text) FILTER (WHERE typcategory = 'B') AS flags
    FROM pg_attribute
    JOIN pg_type ON pg_type.oid = atttypid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    CROSS JOIN pg_get_expr(adbin, adrelid) AS default_value
    CROSS JOIN has_column_privilege(role, attrelid, attnum, 'SELECT') AS may_read
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
) AS columns
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_setting('datacall.base_schema'))
  AND relkind IN ('r', 'p', 'f', 'v', 'm')
ORDER BY relname
