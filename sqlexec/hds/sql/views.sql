{{- define "totals_in_words"}}
    SELECT period, state, states.meaning AS state_name, coverage_code, coverages.meaning AS coverage_name,
           transaction_code, transactions.meaning AS transaction_name, records, {{.}}
    FROM totals
    LEFT JOIN codes AS states ON (states.field, states.code) = ('state', state)
    LEFT JOIN codes AS coverages ON (coverages.field, coverages.code) = ('coverage_code', coverage_code)
    LEFT JOIN codes AS transactions ON (transactions.field, transactions.code) = ('transaction_code', transaction_code)
{{- end}}
{{- define "common_problems"}}
        CASE WHEN accounting_date IS NULL THEN 'no accounting date' END,
        CASE WHEN coalesce(state::text, '') NOT IN (SELECT code FROM codes WHERE field = 'state') THEN 'unknown state' END,
        CASE WHEN coalesce(coverage_code::text, '') NOT IN (SELECT code FROM codes WHERE field = 'coverage_code') THEN 'unknown coverage code' END,
{{- end -}}
-- The validation views. Each reads one table, with the reader's own rights, and casts whatever types an adopted table has.
DO $views$
DECLARE
    base constant text := current_setting('datacall.base_schema');
    pattern constant text := current_setting('datacall.pattern_role');
    shipped record;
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
$view$),
('auto_policy_suspects', 'personal_auto_policy', $view$
    SELECT problem, company_code::text, state::text, coverage_code::text, transaction_code::text, accounting_date::date,
           accounting_term_expiration::date, months_covered::numeric, premium_amount::numeric, exposure::numeric
    FROM %I.%I, unnest(array_remove(ARRAY[{{template "common_problems"}}
        CASE WHEN coalesce(transaction_code::text, '') NOT IN ('1', '8') THEN 'unknown transaction code' END,
        CASE WHEN months_covered = 0 THEN 'zero months covered' WHEN months_covered < 0 THEN 'negative months covered'
             WHEN months_covered IS NULL THEN 'no months covered' END,
        CASE WHEN accounting_term_expiration IS NULL THEN 'no term expiration'
             WHEN months_covered > 0 AND %I.datediff(accounting_date, accounting_term_expiration) <> months_covered
                 THEN 'term differs from months covered' END,
        CASE WHEN premium_amount IS NULL THEN 'no premium' END,
        CASE WHEN exposure IS NULL AND transaction_code = '1' AND coverage_code IS DISTINCT FROM '9' THEN 'no exposure' END
    ], NULL)) AS problem
$view$),
('auto_claim_suspects', 'personal_auto_claim', $view$
    SELECT problem, company_code::text, state::text, coverage_code::text, transaction_code::text, accounting_date::date,
           accident_date::date, loss_amount::numeric, claim_count::numeric
    FROM %I.%I, unnest(array_remove(ARRAY[{{template "common_problems"}}
        CASE WHEN coalesce(transaction_code::text, '') NOT IN ('2', '3', '6', '7') THEN 'unknown transaction code' END,
        -- By month: a statistical plan gives neither date's day.
        CASE WHEN accident_date IS NULL THEN 'no accident date'
             WHEN %I.datediff(accounting_date, accident_date) > 0 THEN 'accident after its booking' END,
        CASE WHEN loss_amount IS NULL THEN 'no loss amount' END
    ], NULL)) AS problem
$view$))
        SELECT name, query, mark, existing IS NULL AS is_new
        FROM definitions,
             format('%I.%I', base, view_name) AS name,
             to_regclass(name) AS existing,
             format($view$WITH codes AS (
{{template "codes.sql" .}}
             )$view$ || body, base, table_name, current_setting('datacall.patterns_schema')) AS query,
             -- The table's oid is in the mark because a view follows a table that is renamed away.
             concat({{literal .ViewMark}}, left(encode(sha256(convert_to(concat(query,
                    to_regclass(quote_ident(base) || '.' || quote_ident(table_name))::oid), 'UTF8')), 'hex'), 12)) AS mark
        -- Replacing a view waits for the calls that read it, so one that is current is left alone. So is the carrier's own.
        WHERE existing IS NULL OR (starts_with(obj_description(existing, 'pg_class'), {{literal .ViewMark}}) AND obj_description(existing, 'pg_class') <> mark)
    LOOP
        EXECUTE format('CREATE OR REPLACE VIEW %s WITH (security_invoker) AS %s', shipped.name, shipped.query);
        EXECUTE format('COMMENT ON VIEW %s IS %L', shipped.name, shipped.mark);
        IF EXISTS (SELECT FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                   WHERE ev_class = shipped.name::regclass AND refclassid = 'pg_class'::regclass AND refobjsubid > 0
                     AND NOT has_column_privilege(pattern, refobjid, refobjsubid::smallint, 'SELECT')) THEN
            EXECUTE format('REVOKE ALL ON %s FROM %I', shipped.name, pattern);
        ELSIF shipped.is_new THEN
            EXECUTE format('GRANT SELECT (%s) ON %s TO %I',
                           (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = shipped.name::regclass),
                           shipped.name, pattern);
        END IF;
    END LOOP;
END
$views$;
