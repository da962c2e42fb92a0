{{- $rules := ident .Patterns -}}
-- Rules that only an earlier version had get out of the way now, so that nothing new calls them. They are dropped last.
DO $retire$
DECLARE
    function regprocedure;
    retired regprocedure[];
BEGIN
    FOR function IN
        SELECT objoid FROM pg_description, current_setting('datacall.rule_mark') AS mark
        WHERE objoid >= 16384 AND classoid = 'pg_proc'::regclass AND starts_with(description, mark) AND description NOT IN (
            SELECT mark || signature FROM jsonb_to_recordset(current_setting('datacall.rules')::jsonb) AS rules (signature text))
    LOOP
        EXECUTE format('ALTER FUNCTION %s RENAME TO %I', function, 'retired rule ' || function::oid);
        retired := retired || function;
    END LOOP;
    PERFORM set_config('datacall.retired', coalesce(array_to_string(retired, ', '), ''), true);
END
$retire$;

-- The rules. A RETURN body is parsed now, so no search path can change what it calls, and the planner inlines it.
-- None is STRICT, which would stop the inlining.
SET LOCAL search_path = pg_catalog, {{$rules}}, pg_temp;
{{range .Pack.Rules}}
CREATE OR REPLACE FUNCTION {{$rules}}.{{.Signature}}
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (
{{.SQL}}
    );
COMMENT ON FUNCTION {{$rules}}.{{.Head}} IS {{literal (print $.RuleMark .Signature)}};
GRANT EXECUTE ON FUNCTION {{$rules}}.{{.Head}} TO {{template "all_roles" $}};
{{end}}
DO $rules$
DECLARE
    rule record;
    example record;
    got text;
BEGIN
    FOR rule IN
        SELECT pg_proc.oid::regprocedure AS function,
               concat_ws(', ', {{template "unfit_functions" "pg_proc.prosqlbody"}}, (
                   SELECT string_agg(DISTINCT refobjid::regclass::text, ', ') FROM pg_depend
                   WHERE (classid, objid, refclassid) = (pg_proc.tableoid, pg_proc.oid, 'pg_class'::regclass))) AS unfit
        FROM pg_proc JOIN pg_description ON (objoid, classoid) = (pg_proc.oid, pg_proc.tableoid)
        WHERE pg_proc.oid >= 16384 AND starts_with(description, current_setting('datacall.rule_mark'))
    LOOP
        IF rule.unfit <> '' THEN
            RAISE 'a rule can depend only on its arguments, and % uses %', rule.function, rule.unfit;
        END IF;
    END LOOP;
{{- if not .ByInit}}

    FOR example IN
        SELECT id, description, sql, want
        FROM jsonb_to_recordset(current_setting('datacall.rules')::jsonb) AS rules (id text, examples jsonb),
             jsonb_to_recordset(examples) AS worked (description text, sql text, want text)
    LOOP
        BEGIN
            EXECUTE format(E'SELECT (%s\n)::text', example.sql) INTO got;
        EXCEPTION WHEN OTHERS THEN
            RAISE 'the rule %, example "%": %', example.id, example.description, SQLERRM;
        END;
        IF coalesce(got, '') <> example.want THEN
            RAISE 'the rule %, example "%": it gives %, and should give %', example.id, example.description, coalesce(got, 'null'), example.want;
        END IF;
    END LOOP;
{{- end}}
END
$rules$;
SET LOCAL search_path = pg_catalog, pg_temp;

{{- define "unfit_functions"}}(
    -- The functions of a stored expression that could change something, or read beyond their arguments.
    SELECT string_agg(DISTINCT called.proname, ', ')
    FROM regexp_matches({{.}}::text, ' :(?:funcid|opfuncid) ([0-9]+)', 'g') AS call JOIN pg_proc AS called ON called.oid = call[1]::oid
    WHERE CASE WHEN called.pronamespace = 'pg_catalog'::regnamespace
        THEN called.provolatile = 'v' OR called.proname ~ '_to_xml|^pg_(?!input_is_valid$)|^current_setting$|^txid_'
        ELSE called.provolatile <> 'i' OR called.prosecdef END)
{{- end}}
