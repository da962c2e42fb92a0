-- What makes the connected role unsafe for outside SQL, worst first. $1 says whether it may read the base schema.
-- These are effective privileges: a grant to PUBLIC counts as much as one to the role.
WITH me AS (
    SELECT *, quote_ident(rolname) AS name FROM pg_roles WHERE rolname = current_setting('datacall.pattern_role')
), schemas AS (
    SELECT pg_namespace.oid, nspname,
           nspname = current_setting('datacall.base_schema') AS is_base,
           nspname = current_setting('datacall.ledger_schema') AS is_ledger,
           nspname IN ('pg_catalog', 'information_schema') AS is_system,
           has_schema_privilege(me.oid, pg_namespace.oid, 'USAGE') AS usable
    FROM me, pg_namespace WHERE nspname !~ '^pg_(toast|temp_)'
), relations AS (
    SELECT pg_class.oid, relkind, is_base, is_system,
           -- An extension's own tables, such as spatial_ref_sys, are not the carrier's data.
           EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e') AS is_extension
    FROM pg_class JOIN schemas ON schemas.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND (usable OR is_base OR is_ledger)
), leaks AS (
{{template "leaks.sql" .}}
), findings (step, problem, fix) AS (
    SELECT 1, format('it has %s', attribute), format('ALTER ROLE %s NO%s;', name, attribute)
    FROM me, LATERAL (VALUES ('SUPERUSER', rolsuper), ('CREATEROLE', rolcreaterole), ('CREATEDB', rolcreatedb),
                             ('REPLICATION', rolreplication), ('BYPASSRLS', rolbypassrls)) AS attributes (attribute, held)
    WHERE held
UNION ALL
    -- Inherited or not: a pattern can switch to any role that it is a member of.
    SELECT 2, format('it is a member of %s', roleid::regrole), format('REVOKE %s FROM %s;', roleid::regrole, name)
    FROM me JOIN pg_auth_members ON member = me.oid
UNION ALL
    -- Temporary objects are those of a run in progress.
    SELECT 3, format('it owns %s %s', object.type, object.identity), format('REASSIGN OWNED BY %s TO CURRENT_USER;', me.name)
    FROM me
    JOIN pg_shdepend ON refclassid = 'pg_authid'::regclass AND refobjid = me.oid AND deptype = 'o'
    JOIN pg_database ON datname = current_database()
     AND (dbid = pg_database.oid OR (classid = 'pg_database'::regclass AND objid = pg_database.oid))
    CROSS JOIN pg_identify_object(classid, objid, 0) AS object
    WHERE object.identity IS NOT NULL AND coalesce(object.schema, '') !~ '^pg_temp'
UNION ALL
    SELECT 4, format('it can create objects in schema %I', nspname), format('REVOKE CREATE ON SCHEMA %I FROM PUBLIC, %s;', nspname, name)
    FROM me, schemas WHERE (is_base OR is_ledger) AND has_schema_privilege(me.oid, schemas.oid, 'CREATE')
UNION ALL
    SELECT 5, format('it can use schema %I', nspname), format('REVOKE ALL ON SCHEMA %I FROM PUBLIC, %s;', nspname, name)
    FROM me, schemas WHERE usable AND (is_ledger OR (is_base AND NOT $1::boolean))
UNION ALL
    -- The fix leaves SELECT alone, since exposed views may stand on it.
    SELECT 6, format('it can change %s', relations.oid::regclass),
           format('REVOKE %s ON %s FROM PUBLIC, %s;', CASE relkind WHEN 'S' THEN 'ALL' ELSE by_column || ', ' || by_table END, relations.oid::regclass, name)
    FROM me, relations, (SELECT 'INSERT, UPDATE, REFERENCES', 'DELETE, TRUNCATE, TRIGGER'
        || CASE WHEN current_setting('server_version_num')::integer >= 170000 THEN ', MAINTAIN' ELSE '' END) AS changes (by_column, by_table)
    WHERE relations.oid <> 'pg_settings'::regclass AND CASE relkind
        WHEN 'S' THEN has_sequence_privilege(me.oid, relations.oid, 'USAGE, UPDATE')
        ELSE has_any_column_privilege(me.oid, relations.oid, by_column) OR has_table_privilege(me.oid, relations.oid, by_table) END
UNION ALL
    SELECT 7, format('it can read %s', relations.oid::regclass), format('REVOKE ALL ON %s FROM PUBLIC, %s;', relations.oid::regclass, name)
    FROM me, relations
    WHERE NOT (is_base AND $1::boolean AND relkind <> 'S') AND (is_base OR NOT is_extension)
      AND (NOT is_system OR relations.oid = ANY ('{pg_authid,pg_shadow,pg_statistic,pg_statistic_ext_data,pg_user_mapping}'::regclass[]))
      AND has_any_column_privilege(me.oid, relations.oid, 'SELECT')
UNION ALL
    SELECT 8, problem, format('REVOKE ALL ON %I.%I FROM PUBLIC, %s;', current_setting('datacall.base_schema'), relname, name)
    FROM me, leaks
UNION ALL
    SELECT 9, format('it can call %s, which %s', pg_proc.oid::regprocedure,
                     CASE WHEN prosecdef THEN 'runs with its owner''s rights' ELSE 'reaches outside the transaction' END),
           format('REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC, %s;', pg_proc.oid::regprocedure, name)
    FROM me, pg_proc JOIN schemas ON schemas.oid = pronamespace
    WHERE usable AND has_function_privilege(me.oid, pg_proc.oid, 'EXECUTE')
      AND (prosecdef AND prorettype <> 'event_trigger'::regtype
           OR probin ~ '/(dblink|http|pg_net|pg_background|pg_cron)$'
           OR is_system AND proname IN ('lo_import', 'lo_export', 'pg_read_file', 'pg_read_binary_file', 'pg_file_write'))
UNION ALL
    SELECT 10, format('it can use the foreign server %I', srvname), format('REVOKE USAGE ON FOREIGN SERVER %I FROM PUBLIC, %s;', srvname, name)
    FROM me, pg_foreign_server WHERE has_server_privilege(me.oid, pg_foreign_server.oid, 'USAGE')
UNION ALL
    SELECT 11, format('it can use the foreign-data wrapper %I', fdwname), format('REVOKE USAGE ON FOREIGN DATA WRAPPER %I FROM PUBLIC, %s;', fdwname, name)
    FROM me, pg_foreign_data_wrapper WHERE has_foreign_data_wrapper_privilege(me.oid, pg_foreign_data_wrapper.oid, 'USAGE')
UNION ALL
    SELECT 12, 'it can create schemas and extensions', format('REVOKE CREATE ON DATABASE %I FROM PUBLIC, %s;', current_database(), name)
    FROM me WHERE has_database_privilege(me.oid, current_database(), 'CREATE')
)
SELECT problem, fix FROM me, findings
WHERE step = 1 OR NOT rolsuper -- A superuser can do all the rest.
ORDER BY step, problem
