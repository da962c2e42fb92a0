-- The three login roles. An empty verifier leaves a role's password as it is.
SET LOCAL datacall.worker_verifier = {{literal .Worker.Verifier}};
SET LOCAL datacall.pattern_verifier = {{literal .Pattern.Verifier}};
SET LOCAL datacall.rehearsal_verifier = {{literal .Rehearsal.Verifier}};

DO $roles$
DECLARE
    purpose text;
    role_name text;
    verifier text;
    existing pg_roles;
BEGIN
    FOREACH purpose IN ARRAY ARRAY['worker', 'pattern', 'rehearsal'] LOOP
        role_name := current_setting('datacall.' || purpose || '_role');
        verifier := current_setting('datacall.' || purpose || '_verifier');
        SELECT * INTO existing FROM pg_roles WHERE rolname = role_name;
        IF purpose <> 'worker' AND (role_name = current_user OR existing.rolsuper OR existing.rolcreaterole) THEN
            RAISE 'the % role % is an administrator', purpose, quote_ident(role_name)
                USING HINT = 'Outside SQL runs on this role: name a new one in its URL.';
        END IF;
        BEGIN
            IF existing.oid IS NULL THEN
                EXECUTE format('CREATE ROLE %I LOGIN', role_name);
            ELSIF NOT existing.rolcanlogin THEN
                EXECUTE format('ALTER ROLE %I LOGIN', role_name);
            END IF;
            IF verifier <> '' THEN
                EXECUTE format('ALTER ROLE %I PASSWORD %L', role_name, verifier);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('%I may not create or alter the %s role %I', current_user, purpose, role_name),
                HINT = 'It needs CREATEROLE and, from Postgres 16, ADMIN OPTION on a role that another created. '
                       'To leave an existing role as it is, take the password out of its URL.';
        END;
    END LOOP;
END
$roles$;
