-- Creates or upgrades a datacall HDS, version {{.Version}}. It is one transaction, and safe to repeat.
-- Run it in the HDS's database, on a role with CREATEROLE and with CREATE on that database.
BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL client_min_messages = error;

{{template "settings.sql" .}}
{{template "versions.sql" .}}
{{template "roles.sql" .}}
{{template "schemas.sql" .}}
{{template "tables.sql" .}}
{{template "rules.sql" .}}
{{template "insert_with_id.sql" .}}
{{template "views.sql" .}}
-- Grant and revoke what is still amiss, as far as this role may.
DO $settle$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT fix FROM (
{{template "findings.sql" .}}
    ) AS findings LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN insufficient_privilege THEN
            NULL; -- The next query reports it.
        END;
    END LOOP;
END
$settle$;

-- The worker keeps the suspects views in step with the carrier's own edits.
DO $suspects$
DECLARE
    view regclass;
BEGIN
    FOR view IN
        SELECT oid FROM json_to_recordset(current_setting('datacall.suspects')::json) AS suspects (view text)
        JOIN pg_class ON oid = to_regclass(format('%I.%I', current_setting('datacall.base_schema'), suspects.view))
        WHERE starts_with(obj_description(oid, 'pg_class'), {{literal .ViewMark}})
          AND pg_get_userbyid(relowner) <> current_setting('datacall.worker_role')
          AND pg_has_role(current_setting('datacall.worker_role'), 'USAGE')
    LOOP
        EXECUTE format('ALTER VIEW %s OWNER TO %I', view, current_setting('datacall.worker_role'));
    END LOOP;
END
$suspects$;

-- What is left for a superuser to do.
{{template "findings.sql" .}};

COMMIT;
