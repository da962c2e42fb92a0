-- Grant and revoke what is still amiss, as far as this role may.
DO $grants$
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
$grants$;

-- The worker keeps the suspects views in step with the carrier's own edits.
DO $suspects$
DECLARE
    view regclass;
BEGIN
    FOR view IN
        SELECT oid FROM (
            {{documents "tables"}}
        ) AS documents
        CROSS JOIN jsonb_path_query(description::jsonb, '$[*].suspects.name') AS name
        JOIN pg_class ON oid = to_regclass(format('%I.%I', current_setting('datacall.base_schema'), name #>> '{}'))
        WHERE starts_with(obj_description(oid, 'pg_class'), {{literal .ViewMark}})
          AND pg_get_userbyid(relowner) <> current_setting('datacall.worker_role')
          AND pg_has_role(current_setting('datacall.worker_role'), 'USAGE')
    LOOP
        EXECUTE format('ALTER VIEW %s OWNER TO %I', view, current_setting('datacall.worker_role'));
    END LOOP;
END
$suspects$;
