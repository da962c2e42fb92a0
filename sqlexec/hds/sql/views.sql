{{- define "totals_in_words"}}
    SELECT period, state, states.meaning AS state_name, coverage_code, coverages.meaning AS coverage_name,
           transaction_code, transactions.meaning AS transaction_name, records, {{.}}
    FROM totals
    LEFT JOIN codes AS states ON (states.field, states.code) = ('state', state)
    LEFT JOIN codes AS coverages ON (coverages.field, coverages.code) = ('coverage_code', coverage_code)
    LEFT JOIN codes AS transactions ON (transactions.field, transactions.code) = ('transaction_code', transaction_code)
{{- end -}}

-- The validation views. Each reads one table, with the reader's own rights, and casts whatever types an adopted table has.
-- The suspects views come from the tables' edits. A worker runs this too, to add the carrier's own edits to them.
SET LOCAL datacall.suspects = {{literal .Suspects}};
DO $views$
DECLARE
    base constant text := current_setting('datacall.base_schema');
    pattern constant text := current_setting('datacall.pattern_role');
    by_worker constant boolean := {{.ByWorker}};
    shipped record;
    was_exposed boolean;
BEGIN
    FOR shipped IN
        WITH definitions (view_name, table_name, body) AS (VALUES
('auto_codes', NULL, $view$
    SELECT field, code, meaning FROM codes
$view$),
('auto_policy_totals', 'personal_auto_policy', $view$
    , totals AS (
        SELECT date_trunc('month', accounting_date::timestamp)::date AS period, state::text, coverage_code::text, transaction_code::text,
               count(*) AS records, sum(premium_amount::numeric) AS premium_amount, sum(exposure::numeric) AS exposure
        FROM %I.%I GROUP BY 1, 2, 3, 4
    ){{template "totals_in_words" "premium_amount, exposure"}}
$view$),
('auto_claim_totals', 'personal_auto_claim', $view$
    , totals AS (
        SELECT date_trunc('month', accounting_date::timestamp)::date AS period, state::text, coverage_code::text, transaction_code::text,
               count(*) AS records, sum(loss_amount::numeric) AS loss_amount, sum(claim_count::numeric) AS claim_count
        FROM %I.%I GROUP BY 1, 2, 3, 4
    ){{template "totals_in_words" "loss_amount, claim_count"}}
$view$)), queries (view_name, table_name, shipped_query, own_query) AS (
            SELECT view_name, table_name, format($view$WITH codes AS (
{{template "codes.sql" .}}
    )$view$ || body, base, table_name), NULL
            FROM definitions WHERE NOT by_worker
            UNION ALL
            SELECT * FROM json_to_recordset(current_setting('datacall.suspects')::json) AS suspects (view text, "table" text, shipped text, own text)
        )
        SELECT name, coalesce(own_query, shipped_query) AS query, mark, existing IS NULL AS is_new
        FROM queries,
             format('%I.%I', base, view_name) AS name,
             to_regclass(name) AS existing,
             obj_description(existing, 'pg_class') AS comment,
             -- The table's oid is in the mark because a view follows a table that is renamed away.
             concat({{literal .ViewMark}}, left(encode(sha256(convert_to(concat(shipped_query,
                    to_regclass(quote_ident(base) || '.' || quote_ident(table_name))::oid), 'UTF8')), 'hex'), 12)) AS shipped_mark,
             concat(shipped_mark, ', with edits ' || left(encode(sha256(convert_to(own_query, 'UTF8')), 'hex'), 12)) AS mark
        -- Replacing a view waits for the calls that read it, so one that is current is left alone. So is the carrier's own.
        WHERE CASE WHEN by_worker
            THEN starts_with(comment, shipped_mark) AND comment <> mark
                 AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = existing), 'USAGE')
            ELSE existing IS NULL OR (starts_with(comment, {{literal .ViewMark}}) AND NOT starts_with(comment, shipped_mark)) END
    LOOP
        was_exposed := NOT shipped.is_new AND has_any_column_privilege(pattern, to_regclass(shipped.name), 'SELECT');
        EXECUTE format('CREATE OR REPLACE VIEW %s WITH (security_invoker) AS %s', shipped.name, shipped.query);
        EXECUTE format('COMMENT ON VIEW %s IS %L', shipped.name, shipped.mark);
        IF EXISTS (SELECT FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                   WHERE ev_class = shipped.name::regclass AND refclassid = 'pg_class'::regclass AND refobjsubid > 0
                     AND NOT has_column_privilege(pattern, refobjid, refobjsubid::smallint, 'SELECT')) THEN
            EXECUTE format('REVOKE ALL ON %s FROM %I', shipped.name, pattern);
        ELSIF shipped.is_new OR was_exposed THEN
            EXECUTE format('GRANT SELECT (%s) ON %s TO %I',
                           (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = shipped.name::regclass),
                           shipped.name, pattern);
        END IF;
    END LOOP;
END
$views$;
