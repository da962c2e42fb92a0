DO $versions$
DECLARE
    version_function constant regprocedure := to_regprocedure(format('%I.hds_version()', current_setting('datacall.patterns_schema')));
    ours constant text := {{literal .Version}};
    installed text;
BEGIN
    IF current_setting('server_version_num')::integer < 150000 THEN
        RAISE 'datacall needs Postgres 15 or later, and this is %', current_setting('server_version');
    END IF;
    IF version_function IS NOT NULL THEN
        EXECUTE format('SELECT %s', version_function) INTO installed;
    END IF;
    IF string_to_array(installed, '.')::integer[] > string_to_array(ours, '.')::integer[] THEN
        RAISE 'the HDS has version %, and this would put back the rules of version %', installed, ours
            USING HINT = 'Run init from a newer datacall.';
    END IF;
    PERFORM set_config('datacall.first_run', (installed IS NULL)::text, true);
END
$versions$;
