-- Creates or upgrades a datacall HDS, version {{.Version}}. It is one transaction, and safe to repeat.
-- Run it in the HDS's database, on a role with CREATEROLE and with CREATE on that database.
BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL client_min_messages = error;

{{template "settings.sql" .}}
{{template "versions.sql" .}}
{{template "roles.sql" .}}
{{template "schemas.sql" .}}
{{template "functions.sql" .}}
{{template "insert_with_id.sql" .}}
{{range .Installations}}{{template "pack.sql" .}}{{end}}
{{template "grants.sql" .}}
-- What is left for a superuser to do.
{{template "findings.sql" .}};

COMMIT;
