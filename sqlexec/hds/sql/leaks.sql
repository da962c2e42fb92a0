-- The exposed views and tables of the base schema that show what the pattern role may not read itself.
WITH RECURSIVE pattern AS (
    SELECT current_setting('datacall.pattern_role') AS role
), exposed AS (
    SELECT pg_class.oid, relname, relkind
    FROM pattern, pg_class
    WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_setting('datacall.base_schema'))
      AND relkind IN ('r', 'p', 'f', 'v', 'm') AND has_any_column_privilege(role, pg_class.oid, 'SELECT')
), ancestry AS (
{{template "ancestry.sql" .}}
),
-- What each exposed view reads, through any depth of views. pg_depend will not do: it omits whole-row references
-- and the system catalogs. The stored query lists the columns on which Postgres itself checks the owner's rights,
-- as their numbers plus 7, where 0 is the whole row. "stored" says that a materialized view is on the way.
reads (top, source, numbers, stored) AS (
    SELECT oid, oid, '{}'::text[] COLLATE "C", relkind = 'm' FROM exposed WHERE relkind IN ('v', 'm')
    UNION
    SELECT top, next.oid, string_to_array(substring(entry FROM ':selectedCols \(b ([0-9 ]+)\)'), ' '), stored OR next.relkind = 'm'
    FROM reads
    JOIN pg_rewrite ON ev_class = source AND ev_type = '1'
    CROSS JOIN string_to_table(ev_action::text COLLATE "C", ' :relid ') AS entry
    JOIN pg_class AS next ON next.oid = substring(entry FROM '^[0-9]+')::oid AND next.oid <> source
), sources AS (
    SELECT top, source, numbers, relkind IN ('v', 'm') AS is_view,
           has_schema_privilege(role, relnamespace, 'USAGE') AND has_any_column_privilege(role, source, 'SELECT') AS is_exposed
    FROM pattern, reads JOIN pg_class ON pg_class.oid = source
    WHERE source <> top
), shown (relation, what) AS (
    SELECT top, format('reads %s, which is not exposed', source::regclass)
    FROM sources WHERE NOT is_view AND NOT is_exposed
UNION
    SELECT top, format('reads the withheld column %s.%I', source::regclass, attname)
    FROM pattern, sources
    JOIN pg_attribute ON attrelid = source AND attnum > 0 AND NOT attisdropped AND numbers && ARRAY['7', (attnum + 7)::text]
    WHERE is_exposed AND NOT has_column_privilege(role, source, attnum, 'SELECT')
UNION
    -- A function runs with the reader's rights, unless it is SECURITY DEFINER or its results were stored. Then it could
    -- have read anything, except for the rules and for built-in functions that run no query.
    SELECT top, format('calls %s with another role''s rights, and what that reads cannot be known', pg_proc.oid::regprocedure)
    FROM reads
    -- With a join in place of this subquery, Postgres searches the text of every view, its own included.
    CROSS JOIN regexp_matches((SELECT ev_action::text FROM pg_rewrite WHERE ev_class = source AND ev_type = '1'),
                              ' :(?:funcid|opfuncid|aggfnoid|winfnoid) ([0-9]+)', 'g') AS call
    JOIN pg_proc ON pg_proc.oid = call[1]::oid
    JOIN pg_namespace ON pg_namespace.oid = pronamespace
    WHERE prosecdef OR stored AND CASE nspname
        WHEN 'pg_catalog' THEN proname ~ '_to_xml|^ts_stat$|^ts_rewrite$|^pg_read_|^lo_get$|^loread$'
        WHEN current_setting('datacall.patterns_schema') THEN provolatile <> 'i' OR prosqlbody IS NULL
        ELSE true END
UNION
    -- A table shows the rows of those below it, so two that are both exposed must withhold the same columns,
    -- and none is exposed unless the table at the top is.
    SELECT CASE WHEN below_readable THEN descendant ELSE ancestor END,
           format('shares its rows with %s, where column %I is withheld',
                  CASE WHEN below_readable THEN ancestor ELSE descendant END::regclass, above.attname)
    FROM pattern, ancestry
    JOIN exposed ON exposed.oid = descendant
    JOIN pg_attribute AS above ON above.attrelid = ancestor AND above.attnum > 0 AND NOT above.attisdropped,
    has_column_privilege(role, descendant, above.attname, 'SELECT') AS below_readable
    WHERE below_readable <> has_column_privilege(role, ancestor, above.attnum, 'SELECT')
      AND (ancestor IN (SELECT oid FROM exposed) OR ancestor NOT IN (SELECT descendant FROM ancestry))
)
SELECT relname::text AS relname, format('%s %s', relation::regclass, what) AS problem
FROM shown JOIN exposed ON exposed.oid = relation
ORDER BY 1, 2
