-- Has Postgres read each expression of datacall.definitions as it would a table's CHECK, and write it back with
-- qualified names. What it writes is one expression, safe to put into a query. An edit with a link gets its check here.
DO $definitions$
DECLARE
    base constant text := current_setting('datacall.base_schema');
    -- Only the worker looks names up in the base schema, where it can create functions that an administrator must not run.
    writers_path constant text := concat_ws(', ', 'pg_catalog', quote_ident(current_setting('datacall.patterns_schema')),
                                            {{if .Pack}}NULL{{else}}quote_ident(base){{end}}, 'pg_temp');
    definitions jsonb := current_setting('datacall.definitions');
    piece record;
    about text;
    -- scratch is the query whose columns the table datacall.edited has.
    scratch text;
    written text;
    unfit text;
    others text;
BEGIN
    FOR piece IN
        SELECT definition ->> 'table' || ', ' || label AS about, (place - 1)::text || path AS path, sql, link, is_amount, is_needed,
               source, other, 'SELECT this.*' || CASE WHEN link ? 'where' THEN (
                   SELECT string_agg(format(', other.%I AS %I', attname, 'other_' || attname), '') FROM pg_attribute
                   WHERE attrelid = to_regclass(other) AND attnum > 0 AND NOT attisdropped) ELSE '' END
               || format(' FROM %s AS this', source) || coalesce(', ' || other || ' AS other', '') AS columns
        FROM jsonb_array_elements(definitions) WITH ORDINALITY AS tables (definition, place),
        LATERAL (
            SELECT 'edit ' || (edit ->> 'id'), ARRAY['edits', (number - 1)::text, 'check'],
                   coalesce(linked ->> 'where', nullif(edit ->> 'check', ''), 'true'), linked, false, edit ? 'needs'
            FROM jsonb_array_elements(nullif(definition -> 'edits', 'null')) WITH ORDINALITY AS edits (edit, number),
                 coalesce(edit -> 'needs', edit -> 'forbids') AS linked
            UNION ALL
            SELECT array_to_string(path, '.'), path, definition #>> path, NULL, path[1] = 'totals', NULL
            FROM (VALUES ('{losses,reserve}'::text[]), ('{events,close}'), ('{totals,written_premium}'), ('{totals,paid_loss}'),
                         ('{totals,outstanding_loss}')) AS paths (path)
            WHERE definition #> path IS NOT NULL
        ) AS pieces (label, path, sql, link, is_amount, is_needed),
        format('%I.%I', base, definition ->> 'table') AS source,
        textcat(quote_ident(base) || '.', quote_ident(link ->> 'table')) AS other
    LOOP
        about := piece.about;
        IF piece.link IS NOT NULL AND NOT EXISTS (SELECT FROM pg_class WHERE oid = to_regclass(piece.other) AND relkind IN ('r', 'p', 'm')) THEN
            RAISE undefined_table USING MESSAGE = format('there is no table %s to look in', piece.other);
        END IF;
        IF scratch IS DISTINCT FROM piece.columns THEN
            scratch := piece.columns;
            DROP TABLE IF EXISTS datacall.edited;
            EXECUTE format('CREATE TABLE datacall.edited AS %s WITH NO DATA', scratch);
        END IF;
        PERFORM set_config('search_path', writers_path, true);
        EXECUTE format(E'ALTER TABLE datacall.edited ADD CONSTRAINT edit CHECK ((%s\n)%s) NOT VALID',
                       piece.sql, CASE WHEN piece.is_amount THEN '::numeric IS NULL' END);
        PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
        SELECT pg_get_expr(conbin, conrelid), {{template "unfit_functions" "conbin"}}, (
                   SELECT string_agg(format(', %I AS %I', substr(attname, length('other_') + 1), attname), '') FROM pg_attribute
                   WHERE attrelid = conrelid AND attnum = ANY (conkey)
                     AND attname NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = piece.source::regclass))
        INTO written, unfit, others
        FROM pg_constraint WHERE conrelid = to_regclass('datacall.edited') AND conname = 'edit';
        EXECUTE 'ALTER TABLE datacall.edited DROP CONSTRAINT edit';
        IF unfit IS NOT NULL THEN
            RAISE 'a check can depend only on the record, and this calls %', unfit;
        END IF;

        IF piece.is_amount THEN
            written := substring(written FROM '^\((.*) IS NULL\)$');
        ELSIF piece.link IS NOT NULL THEN
            -- The records that break it are found by one join, with no index needed. unnest hides their number from
            -- the planner, which then always hashes them, and never searches the list anew for each record.
            SELECT format($check$(tableoid, ctid) NOT IN (SELECT unnest(tables), unnest(places) FROM (
                    SELECT array_agg(tableoid), array_agg(ctid) FROM %s AS this
                    WHERE num_nulls(%s) = 0 AND %s EXISTS (
                        SELECT FROM (SELECT tableoid AS "#table", ctid AS "#place", %s%s FROM %s) AS other
                        WHERE %s AND ("#table" <> this.tableoid OR "#place" <> this.ctid) AND (%s) IS %s)
                ) AS broken (tables, places))$check$,
                piece.source, string_agg(quote_ident(own), ', '), CASE WHEN piece.is_needed THEN 'NOT' END,
                string_agg(format('%I AS "#%s"', coalesce(piece.link -> 'to' ->> (number - 1)::integer, own), number), ', '),
                others, piece.other, string_agg(format('"#%s" = this.%I', number, own), ' AND '),
                written, CASE WHEN piece.is_needed THEN 'NOT FALSE' ELSE 'TRUE' END)
            INTO written
            FROM jsonb_array_elements_text(piece.link -> 'match') WITH ORDINALITY AS matched (own, number);
            EXECUTE format('SELECT FROM %s WHERE %s LIMIT 0', piece.source, written);
        END IF;
{{- if and .Pack (not .Pack.Shipped)}}
        -- One that raises an error on an adopted table's records would fail every call.
        EXECUTE format('SELECT count(%s) FROM %s', written, piece.source);
{{- end}}
        definitions := jsonb_set(definitions, piece.path, to_jsonb(written));
    END LOOP;

    FOR piece IN
        SELECT * FROM jsonb_to_recordset(definitions) AS definition ("table" text, subject text[], subject_from jsonb)
        WHERE subject_from IS NOT NULL
    LOOP
        about := piece."table" || ', subject_from';
        EXECUTE (SELECT format('SELECT %s FROM %I.%I LIMIT 0', string_agg(quote_ident(name), ', '), base, piece.subject_from ->> 'table')
                 FROM jsonb_array_elements_text(to_jsonb(piece.subject) || coalesce(piece.subject_from -> 'to', piece.subject_from -> 'match')) AS name);
    END LOOP;

    DROP TABLE IF EXISTS datacall.edited;
    PERFORM set_config('datacall.definitions', definitions::text, true);
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported OR raise_exception THEN
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = about || ': ' || SQLERRM
        || CASE WHEN SQLSTATE = '0A000' THEN ' (to look in another table, write the edit with needs or forbids)' ELSE '' END;
END
$definitions$;
