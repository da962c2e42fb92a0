-- Installs or upgrades a pack in a datacall HDS. It is one transaction, and safe to repeat.
-- Run it in the HDS's database, on the role that ran datacall init.
BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL client_min_messages = error;

{{template "settings.sql" .}}
DO $initialised$
BEGIN
    IF to_regprocedure('datacall.pack_core()') IS NULL OR NOT EXISTS (
{{template "initialised.sql" .}}
    ) THEN
        RAISE 'the HDS is not set up for packs, or not for these roles and schemas' USING HINT = 'Run datacall init.';
    END IF;
END
$initialised$;

{{template "turn.sql" .}}
{{range .Installations}}{{template "pack.sql" .}}{{end}}
{{template "grants.sql" .}}
-- What is left for a superuser to do.
{{template "findings.sql" .}};

COMMIT;
