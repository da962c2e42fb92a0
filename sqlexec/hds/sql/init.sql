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

-- What is left for a superuser to do.
{{template "findings.sql" .}};

COMMIT;
