    -- Rights that the roles lack or should not have, each with the statement that settles it.
    WITH ours AS (
        SELECT purpose, current_setting('datacall.' || purpose || '_role') AS name
        FROM unnest(ARRAY['worker', 'pattern', 'rehearsal']) AS purpose
    ), worker AS (
        SELECT name FROM ours WHERE purpose = 'worker'
    ), sandboxed AS (
        SELECT array_agg(name) AS names, string_agg(quote_ident(name), ', ' ORDER BY purpose) AS list FROM ours WHERE purpose <> 'worker'
    )
    SELECT problem, fix FROM (
        SELECT 1, format('%I cannot expose tables that the worker creates', current_user),
               format('GRANT %I TO %I;', name, current_user)
        FROM worker WHERE NOT pg_has_role(name, 'USAGE')
    UNION ALL
        SELECT 1, format('the worker cannot end a session of the %s role that keeps ending its watchdog', ours.purpose),
               format('GRANT %I TO %I;', ours.name, worker.name)
        FROM ours, worker WHERE ours.purpose <> 'worker' AND NOT pg_has_role(worker.name, ours.name, 'USAGE')
    UNION ALL
        SELECT 2, format('the %s role lacks %s on the database', purpose, privilege),
               format('GRANT %s ON DATABASE %I TO %I;', privilege, current_database(), name)
        FROM ours, unnest(ARRAY['CONNECT', 'TEMPORARY']) AS privilege
        WHERE NOT has_database_privilege(name, current_database(), privilege)
    UNION ALL
        SELECT 3, format('the %s role lacks %s on schema %I', purpose, privilege, nspname),
               format('GRANT %s ON SCHEMA %I TO %I;', privilege, nspname, name)
        FROM (VALUES ('worker', 'ledger', '{USAGE,CREATE}'), ('worker', 'base', '{USAGE,CREATE}'), ('worker', 'patterns', '{USAGE}'),
                     ('pattern', 'base', '{USAGE}'), ('pattern', 'patterns', '{USAGE,CREATE}'), ('rehearsal', 'patterns', '{USAGE,CREATE}')
             ) AS needed (purpose, schema_kind, privileges)
        JOIN ours USING (purpose)
        JOIN pg_namespace ON nspname = current_setting('datacall.' || schema_kind || '_schema')
        CROSS JOIN unnest(privileges::text[]) AS privilege
        WHERE NOT has_schema_privilege(name, pg_namespace.oid, privilege)
    UNION ALL
        SELECT 4, format('the worker cannot load or read %s', pg_class.oid::regclass),
               format('GRANT %s ON %s TO %I;', string_agg(privilege, ', ' ORDER BY privilege), pg_class.oid::regclass, name)
        FROM worker, pg_class, unnest(CASE WHEN relkind IN ('r', 'p') THEN '{SELECT,INSERT,UPDATE,DELETE}'
                                           WHEN relkind IN ('v', 'm', 'f') THEN '{SELECT}'
                                           WHEN relkind = 'S' THEN '{USAGE,SELECT,UPDATE}' END::text[]) AS privilege
        WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_setting('datacall.base_schema'))
          AND NOT CASE relkind WHEN 'S' THEN has_sequence_privilege(name, pg_class.oid, privilege)
                               ELSE has_table_privilege(name, pg_class.oid, privilege) END
        GROUP BY pg_class.oid, name
    UNION ALL
        SELECT 5, format('patterns can create objects in schema %I', nspname),
               format('REVOKE CREATE ON SCHEMA %I FROM PUBLIC, %s;', nspname, list)
        FROM sandboxed, pg_namespace
        WHERE nspname <> current_setting('datacall.patterns_schema') AND nspname !~ '^pg_'
          AND EXISTS (SELECT FROM unnest(names) AS name WHERE has_schema_privilege(name, pg_namespace.oid, 'CREATE'))
    UNION ALL
        SELECT 6, problem,
               format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC, %s;', string_agg(pg_proc.oid::regprocedure::text, ', ' ORDER BY pg_proc.oid), list)
        FROM sandboxed, (VALUES
            ('patterns can write messages to the write-ahead log, which a rollback does not take back',
             '{pg_logical_emit_message}'),
            ('patterns can create and open large objects',
             '{lo_creat,lo_create,lo_from_bytea,lo_open,lo_get,lo_put,lo_unlink}')
        ) AS risk (problem, functions)
        JOIN pg_proc ON proname = ANY (functions::name[]) AND pronamespace = 'pg_catalog'::regnamespace
        WHERE EXISTS (SELECT FROM unnest(names) AS name WHERE has_function_privilege(name, pg_proc.oid, 'EXECUTE'))
        GROUP BY problem, list
    ) AS finding (step, problem, fix)
    ORDER BY step, problem
{{- /* The including file ends the statement. */ -}}
