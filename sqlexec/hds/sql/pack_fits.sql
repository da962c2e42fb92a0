-- Refuse a pack that does not fit beside those that are installed.
DO $fits$
DECLARE
    pack constant jsonb := current_setting('datacall.pack');
    name constant text := pack ->> 'name';
    by_init constant boolean := current_setting('datacall.by_init');
    installed constant jsonb := (SELECT jsonb_object_agg(description::jsonb ->> 'name', description::jsonb) FROM (
        {{documents "pack"}}
    ) AS documents);
    earlier constant jsonb := installed -> name;
    -- This goes by the function, which is there even after a restore without comments.
    is_new constant boolean := to_regprocedure(format('datacall.%I()', 'pack_' || name)) IS NULL;
    problem text;
BEGIN
    IF string_to_array(earlier ->> 'version', '.')::integer[] > string_to_array(pack ->> 'version', '.')::integer[] THEN
        RAISE 'the HDS has version % of the pack %, and this would put back version %', earlier ->> 'version', name, pack ->> 'version'
            USING HINT = 'Use a newer datacall, or newer files of the pack.';
    ELSIF earlier -> 'version' = pack -> 'version' AND earlier -> 'digest' <> pack -> 'digest' AND pack -> 'shipped' = 'false' THEN
        RAISE 'version % of the pack % is installed, and its files have changed since', pack ->> 'version', name
            USING HINT = 'Raise its version: results name the versions that they were made with.';
    END IF;

    SELECT string_agg(reason, '; ') INTO problem FROM (
        -- Both ways: what this pack requires, and what others require of it.
        SELECT format('%s requires the pack %s %s, which %s', requirer, required, range,
                      coalesce('would have version ' || version, 'is not installed: run datacall packs add ' || required))
        FROM CAST(coalesce(installed, '{}') || jsonb_build_object(name, pack) AS jsonb) AS after
        CROSS JOIN jsonb_each(after) AS each_pack (requirer, summary)
        CROSS JOIN jsonb_each_text(summary -> 'requires') AS requirement (required, range)
        CROSS JOIN jsonb_extract_path_text(after, required, 'version') AS version
        WHERE name IN (requirer, required) AND (
            split_part(version, '.', 1) = split_part(ltrim(range, '^'), '.', 1)
            AND string_to_array(version, '.')::integer[] >= string_to_array(ltrim(range, '^'), '.')::integer[]) IS NOT TRUE
    UNION ALL
        SELECT format('the table %s belongs to the pack %s', table_name, other)
        FROM jsonb_each(installed) AS each_pack (other, summary), jsonb_array_elements_text(summary -> 'tables') AS table_name
        WHERE other <> name AND pack -> 'tables' ? table_name
    UNION ALL
        SELECT format('the rule id %s belongs to the pack %s', theirs ->> 'id', theirs ->> 'pack')
        FROM (
            {{documents "rules"}}
        ) AS documents
        CROSS JOIN jsonb_array_elements(description::jsonb) AS theirs
        JOIN jsonb_array_elements(current_setting('datacall.rules')::jsonb) AS ours ON ours -> 'id' = theirs -> 'id'
        WHERE theirs ->> 'pack' <> name
    UNION ALL
        -- init takes over functions of its own names, such as an earlier release's and openIDL's datediff.
        SELECT DISTINCT format('the function %s is there already', proname)
        FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
        WHERE NOT by_init AND proname = ANY (ARRAY(SELECT jsonb_array_elements_text(pack -> 'functions'))::name[])
          AND nspname IN ('pg_catalog', current_setting('datacall.patterns_schema'))
          AND NOT coalesce(earlier -> 'functions' ? proname, NOT is_new)
    ) AS problems (reason);
    IF problem IS NOT NULL THEN
        RAISE 'the pack % does not fit this HDS: %', name, problem;
    END IF;

    -- An HDS of an earlier release has init's tables without a record of their pack.
    PERFORM set_config('datacall.first_install', (is_new AND (NOT by_init OR current_setting('datacall.first_run', true) = 'true'))::text, true);
END
$fits$;
