-- The tables and views of schema $1, or only the one named $2.
SELECT json_build_object(
    'name', relname,
    'comment', obj_description(c.oid, 'pg_class'),
    'view', relkind NOT IN ('r', 'p'),
    'partitioned', relkind = 'p',
    'partition', relispartition,
    'columns', (
        SELECT json_agg(json_build_object(
            'name', attname,
            'type', format_type(atttypid, atttypmod),
            'plain', format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL),
            'text', typcategory = 'S',
            -- A default that calls a function generates an id only in a key: elsewhere it is a value like any other.
            'generated', attidentity <> '' OR default_value ~ '^\(*nextval\(' OR (default_value ~ '\w\(' AND NOT clock AND attgenerated = '' AND EXISTS (
                SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND attnum = ANY (indkey)
                                       AND (indnkeyatts = 1 OR atttypid = 'uuid'::regtype))),
            'stamped', clock AND typcategory = 'D' AND NOT EXISTS (
                SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND attnum = ANY (indkey))) ORDER BY attnum)
        FROM pg_attribute
        JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        CROSS JOIN coalesce(pg_get_expr(adbin, adrelid), '') AS default_value
        CROSS JOIN LATERAL (SELECT typcategory = 'D' AND default_value ~ '\mnow\(|_timestamp\(|(CURRENT_|LOCAL)(TIME|DATE)' AS clock) AS defaults
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    'keys', (
        SELECT json_agg(json_build_object('columns', columns, 'primary', indisprimary, 'required', required)
                        ORDER BY indisprimary DESC, required DESC, cardinality(columns), columns COLLATE "C")
        FROM pg_index, LATERAL (
            SELECT array_agg(attname::text ORDER BY position) AS columns, bool_and(attnotnull) AS required
            FROM unnest(indkey) WITH ORDINALITY AS part (number, position)
            JOIN pg_attribute ON attrelid = indrelid AND attnum = number
            WHERE position <= indnkeyatts) AS parts
        WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
    'references', (
        SELECT json_agg(json_build_object('table', parent.relname, 'columns', columns, 'targets', targets, 'cascades', confdeltype NOT IN ('a', 'r'))
                        ORDER BY conkey, parent.relname)
        FROM pg_constraint JOIN pg_class AS parent ON parent.oid = confrelid AND parent.relnamespace = c.relnamespace, LATERAL (
            SELECT array_agg(own.attname ORDER BY position) AS columns, array_agg(target.attname ORDER BY position) AS targets
            FROM unnest(conkey, confkey) WITH ORDINALITY AS part (own_number, target_number, position)
            JOIN pg_attribute AS own ON (own.attrelid, own.attnum) = (conrelid, own_number)
            JOIN pg_attribute AS target ON (target.attrelid, target.attnum) = (confrelid, target_number)) AS parts
        -- A key to a partitioned table is repeated for each of its partitions.
        WHERE conrelid = c.oid AND contype = 'f' AND (conparentid = 0 OR NOT parent.relispartition)))
FROM pg_class AS c JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = $1::text AND relkind IN ('r', 'p', 'v', 'm', 'f') AND $2::text IN ('', relname::text)
ORDER BY relname
