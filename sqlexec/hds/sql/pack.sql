
-- ==== The pack {{.Pack.Name}}, version {{.Pack.Version}} ====

SET LOCAL datacall.by_init = {{.ByInit}};
SET LOCAL datacall.pack = {{json .Pack.Summary}};
SET LOCAL datacall.rule_mark = {{literal .RuleMark}};
SET LOCAL datacall.rules = {{json .Pack.Rules}};
SET LOCAL datacall.definitions = {{json .Pack.Tables}};
SET LOCAL datacall.views = {{json .Pack.Views}};

{{template "pack_fits.sql" .}}
{{template "rules.sql" .}}
{{template "tables.sql" .}}
{{template "definitions.sql" .}}
{{template "views.sql" .}}
-- Drop the rules that only an earlier version had, and record the pack.
DO $record$
DECLARE
    retired constant text := current_setting('datacall.retired');
    document record;
BEGIN
    IF retired <> '' THEN
        EXECUTE 'DROP FUNCTION ' || retired;
    END IF;
    FOR document IN
        SELECT format('datacall.%I()', kind || '_' || (current_setting('datacall.pack')::jsonb ->> 'name')) AS function,
               current_setting('datacall.' || setting)::jsonb::text AS contents
        FROM (VALUES ('pack', 'pack'), ('tables', 'definitions'), ('rules', 'rules')) AS kinds (kind, setting)
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS void LANGUAGE sql AS %L', document.function, '');
        EXECUTE format('COMMENT ON FUNCTION %s IS %L', document.function, document.contents);
    END LOOP;
END
$record$;
