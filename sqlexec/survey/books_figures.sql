-- What some records of a table add up to, by account, month and kind.
WITH daily AS (
    SELECT {company} AS company_code, {state} AS state, {period}::date AS day, {kind} AS kind,
           count({written_premium}) AS premiums, sum(({written_premium})::numeric) AS written_premium,
           count({paid_loss}) AS payments, sum(({paid_loss})::numeric) AS paid_loss,
           count({outstanding_loss}) AS reserves, sum(({outstanding_loss})::numeric) AS outstanding_loss
    FROM {records}
    GROUP BY 1, 2, 3, 4
), summed AS (
    SELECT coalesce(company_code::text, '') AS company_code, coalesce(state::text, '') AS state,
           date_trunc('month', day::timestamp) AS month, kind,
           sum(premiums) AS premiums, sum(written_premium) AS written_premium, sum(payments) AS payments, sum(paid_loss) AS paid_loss,
           sum(reserves) AS reserves, sum(outstanding_loss) AS outstanding_loss
    FROM daily
    GROUP BY 1, 2, 3, 4
)
SELECT coalesce(json_agg(json_build_object(
    'company_code', company_code, 'state', state, 'line', {line}, 'measure', measure,
    'month', to_char(month, 'YYYY-MM'), 'kind', kind, 'records', records, 'amount', amount::text)), '[]')
FROM summed, LATERAL (VALUES
    ('written_premium', premiums, written_premium), ('paid_loss', payments, paid_loss), ('outstanding_loss', reserves, outstanding_loss)
) AS measures (measure, records, amount)
-- A record with no date or no finite amount is in no figure, and so shows as a difference.
WHERE records > 0 AND isfinite(month) AND amount > '-Infinity' AND amount < 'Infinity'
