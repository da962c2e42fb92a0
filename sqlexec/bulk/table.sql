-- Describes the table $2 of schema $1, as the JSON of a Table.
WITH RECURSIVE described AS (
    SELECT pg_class.oid, relkind = 'p' AS partitioned FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = $1 AND relname = $2 AND relkind IN ('r', 'p')
), types (attnum, type, modifier, depth) AS (
    SELECT attnum, atttypid, atttypmod, 0 FROM pg_attribute, described WHERE attrelid = described.oid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, typbasetype, typtypmod, depth + 1 FROM types JOIN pg_type ON pg_type.oid = type WHERE typtype = 'd'
), enforced AS (
    -- conenforced and conperiod came with Postgres 18.
    SELECT pg_constraint.*, coalesce((fields ->> 'conperiod')::boolean, false) AS temporal
    FROM pg_constraint, described, to_jsonb(pg_constraint) AS fields
    WHERE contype IN ('c', 'f') AND described.oid IN (conrelid, confrelid) AND fields ->> 'conenforced' IS DISTINCT FROM 'false'
), links AS (
    SELECT conrelid, confrelid, conname, json_build_object(
        'Name', conname,
        'Opaque', temporal OR row_security_active(confrelid),
        'Temporal', temporal,
        'Cascades', confdeltype NOT IN ('a', 'r'),
        'ChildHidden', row_security_active(conrelid),
        'Child', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = conrelid),
        'Parent', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = confrelid),
        'Columns', ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY AS k (attnum, place)
                         JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY place),
        'ParentColumns', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY AS k (attnum, place)
                               JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid ORDER BY place)) AS link
    FROM enforced WHERE contype = 'f' AND conparentid = 0
)
SELECT json_build_object(
    'Name', $2::text,
    'SQL', format('%I.%I', $1, $2),
    'Comment', obj_description(described.oid, 'pg_class'),
    'Writable', has_table_privilege(described.oid, 'INSERT') AND has_table_privilege(described.oid, 'SELECT'),
    'RowSecurity', row_security_active(described.oid),
    'Partitioned', partitioned,
    'Triggers', EXISTS (
        SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgtype & 3 = 3
           AND tgrelid = ANY (described.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(described.oid)))),
    'Generated', ARRAY(
        SELECT json_build_object('Column', attname, 'Expression', pg_get_expr(adbin, adrelid))
        FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = described.oid AND attgenerated <> '' ORDER BY attnum),
    'Columns', ARRAY(
        SELECT json_build_object(
            'Name', attname,
            'Type', format_type(atttypid, atttypmod),
            'BaseType', format_type(base.type, base.modifier),
            'ReadAs', CASE WHEN base.type < 16384 THEN format_type(base.type, base.modifier) ELSE (
                -- Each step spells out the first type that is still written as <oid modifier>.
                WITH RECURSIVE spelled (spelling) AS (
                    SELECT format('<%s %s>', base.type, base.modifier)
                    UNION ALL
                    SELECT replace(spelling, part[1], CASE
                        WHEN t.oid < 16384 THEN format_type(t.oid, part[3]::integer)
                        WHEN typtype = 'd' THEN format('<%s %s>', typbasetype, typtypmod)
                        WHEN typcategory = 'A' THEN format('<%s %s>[]', typelem, part[3])
                        WHEN typtype = 'r' THEN (SELECT format('range(<%s -1>)', rngsubtype) FROM pg_range WHERE rngtypid = t.oid)
                        WHEN typtype = 'm' THEN (SELECT format('multirange(<%s -1>)', rngsubtype) FROM pg_range WHERE rngmultitypid = t.oid)
                        WHEN typtype = 'c' THEN (
                            SELECT format('row(%s)', string_agg(format('<%s %s>', a.atttypid, a.atttypmod), ', ' ORDER BY a.attnum))
                            FROM pg_attribute AS a WHERE a.attrelid = typrelid AND a.attnum > 0 AND NOT a.attisdropped)
                        ELSE 'unknown' END)
                    FROM spelled, regexp_match(spelling, '(<(\d+) (-?\d+)>)') AS part JOIN pg_type AS t ON t.oid = part[2]::oid)
                SELECT spelling FROM spelled WHERE spelling !~ '<') END,
            'Collation', CASE WHEN attcollation NOT IN (0, 100) THEN attcollation::regcollation::text END,
            'NotNull', attnotnull,
            'Computed', attgenerated <> '',
            'Always', attidentity = 'a',
            'Sequence', sequence,
            'Default', CASE WHEN attidentity <> '' THEN format('nextval(%L)', sequence)
                            WHEN attgenerated = '' THEN pg_get_expr(adbin, adrelid) END,
            'Parsed', atttypid = ANY ('{int2,int4,int8,numeric,float4,float8,bool,date,time,timestamp,timestamptz,uuid,text,varchar,bpchar}'::regtype[]))
        FROM pg_attribute
        CROSS JOIN LATERAL (SELECT * FROM types WHERE types.attnum = pg_attribute.attnum ORDER BY depth DESC LIMIT 1) AS base
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, pg_attribute.attnum)
        CROSS JOIN coalesce(pg_get_serial_sequence(attrelid::regclass::text, attname), (
            SELECT min(refobjid::regclass::text) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            WHERE classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid AND refclassid = 'pg_class'::regclass)) AS sequence
        WHERE attrelid = described.oid ORDER BY pg_attribute.attnum),
    'Uniques', ARRAY(
        SELECT json_build_object(
            'Name', relname,
            'Primary', indisprimary,
            'NullsEqual', indnullsnotdistinct,
            'Plain', indexprs IS NULL AND indpred IS NULL,
            'Where', pg_get_expr(indpred, indrelid),
            'Parts', ARRAY(SELECT pg_get_indexdef(indexrelid, part, false) FROM generate_series(1, indnkeyatts) AS part),
            'Columns', ARRAY(
                SELECT attname FROM pg_attribute
                WHERE attrelid = indrelid AND (attnum = ANY (indkey[:indnkeyatts - 1]) OR (indexprs IS NOT NULL OR indpred IS NOT NULL) AND attnum IN (
                    SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid))
                ORDER BY array_position(indkey::int2[], attnum), attnum))
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE indrelid = described.oid AND indisunique AND indisvalid ORDER BY NOT indisprimary, relname),
    'Checks', ARRAY(
        SELECT json_build_object('Name', conname, 'Expression', pg_get_expr(conbin, conrelid),
            'Columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey) ORDER BY attnum))
        FROM enforced WHERE contype = 'c' ORDER BY conname),
    'References', ARRAY(SELECT link FROM links WHERE conrelid = described.oid ORDER BY conname),
    'Referrers', ARRAY(SELECT link FROM links WHERE confrelid = described.oid ORDER BY conname, conrelid))
FROM described
