-- The validation views, which read with the reader's own rights. The suspects views come from the tables' edits.
-- A worker runs this too, to add the carrier's own edits to them.
DO $views$
DECLARE
    base constant text := current_setting('datacall.base_schema');
    pattern constant text := current_setting('datacall.pattern_role');
{{- if .Pack}}
    by_worker constant boolean := false;
    definitions constant jsonb := current_setting('datacall.definitions');
    own_definitions constant jsonb := '{}';
    plain_views constant jsonb := current_setting('datacall.views');
{{- else}}
    by_worker constant boolean := true;
    definitions constant jsonb := (SELECT jsonb_agg(definition) FROM (
        {{documents "tables"}}
    ) AS documents, jsonb_array_elements(description::jsonb) AS definition);
    own_definitions constant jsonb := (SELECT jsonb_object_agg(table_name, definition) FROM datacall.edit_tables);
    plain_views constant jsonb := '[]';
{{- end}}
    packed record;
    was_exposed boolean;
    statement text;
    changed text[];
BEGIN
    FOR packed IN
        WITH tables AS (
            SELECT *, format('%I.%I', base, "table") AS source
            FROM jsonb_to_recordset(definitions) AS definition ("table" text, edits jsonb, suspects jsonb)
        ), problems (source, is_own, place, problem) AS (
            -- An edit with a link is left out: a view that read another table could not stay exposed, or be filtered.
            SELECT source, is_own, place,
                   format('((%s) IS FALSE, %L, %L, %L)', edit ->> 'check', edit ->> 'wording', edit ->> 'id', edit ->> 'severity')
            FROM tables, LATERAL (VALUES (false, edits), (true, own_definitions #> ARRAY["table", 'edits'])) AS lists (is_own, list),
                 jsonb_array_elements(nullif(list, 'null')) WITH ORDINALITY AS entries (edit, place)
            WHERE NOT edit ?| '{needs,forbids}'
            UNION ALL
            SELECT source, false, 1000 + place, format('(%s, %L, NULL, NULL)', needed ->> 'when', needed ->> 'problem')
            FROM tables, jsonb_array_elements(suspects -> 'needed') WITH ORDINALITY AS entries (needed, place)
        ), queries (place, view_name, sources, packed_query, own_query) AS (
            SELECT place, view ->> 'name', ARRAY(SELECT to_regclass(source)::oid FROM tables), view ->> 'sql', NULL
            FROM jsonb_array_elements(plain_views) WITH ORDINALITY AS entries (view, place)
            UNION ALL
            SELECT 0, suspects ->> 'name', ARRAY[to_regclass(source)::oid],
                   format(form, suspects ->> 'columns', source, string_agg(problem, E',\n' ORDER BY place) FILTER (WHERE NOT is_own)),
                   CASE WHEN bool_or(is_own) THEN format(form, suspects ->> 'columns', source, string_agg(problem, E',\n' ORDER BY is_own, place)) END
            FROM tables JOIN problems USING (source),
                 concat('SELECT found.problem, %s, found.edit, found.severity ',
                        'FROM %s, LATERAL (VALUES %s) AS found (applies, problem, edit, severity) WHERE found.applies') AS form
            WHERE suspects IS NOT NULL
            GROUP BY source, suspects, form
        )
        SELECT name, view_name, coalesce(own_query, packed_query) AS query, mark, existing IS NULL AS is_new
        FROM queries,
             format('%I.%I', base, view_name) AS name,
             to_regclass(name) AS existing,
             obj_description(existing, 'pg_class') AS comment,
             -- The tables' oids are in the mark because a view follows a table that is renamed away.
             concat({{literal .ViewMark}}, left(encode(sha256(convert_to(concat(packed_query, sources), 'UTF8')), 'hex'), 12)) AS packed_mark,
             concat(packed_mark, ', with edits ' || left(encode(sha256(convert_to(own_query, 'UTF8')), 'hex'), 12)) AS mark
        -- Replacing a view waits for the calls that read it, so one that is current is left alone. So is the carrier's own.
        WHERE CASE WHEN by_worker
            THEN starts_with(comment, packed_mark) AND comment <> mark
                 AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = existing), 'USAGE')
            ELSE existing IS NULL OR (starts_with(comment, {{literal .ViewMark}}) AND NOT starts_with(comment, packed_mark)) END
        ORDER BY place
    LOOP
        was_exposed := NOT packed.is_new AND has_any_column_privilege(pattern, to_regclass(packed.name), 'SELECT');
        statement := format('CREATE OR REPLACE VIEW %s WITH (security_invoker) AS %s', packed.name, packed.query);
        PERFORM set_config('search_path', format('pg_catalog, %I, %I, pg_temp', current_setting('datacall.patterns_schema'), base), true);
        EXECUTE statement;
        SET LOCAL search_path = pg_catalog, pg_temp;
        EXECUTE format('COMMENT ON VIEW %s IS %L', packed.name, packed.mark);
        IF packed.is_new OR was_exposed THEN
            EXECUTE format('GRANT SELECT (%s) ON %s TO %I',
                           (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = packed.name::regclass),
                           packed.name, pattern);
            changed := changed || packed.view_name;
        END IF;
    END LOOP;

    IF changed IS NULL THEN
        RETURN;
    END IF;
    FOR packed IN SELECT DISTINCT relname FROM (
{{template "leaks.sql" .}}
    ) AS leaks WHERE relname = ANY (changed) LOOP
        EXECUTE format('REVOKE ALL ON %I.%I FROM %I', base, packed.relname, pattern);
    END LOOP;
END
$views$;
