-- The companies and states that had a claim open before the valuation month, and have neither a reserve in that month
-- nor a payment or zero reserve in its quarter for each such claim. So their losses are not all loaded.
WITH claims AS (
    SELECT coalesce({company}::text, '') AS company, coalesce({state}::text, '') AS state,
           bool_or(({reserve}) AND {amount} > 0) AS was_open,
           bool_or({period} >= {quarter} AND (NOT ({reserve}) OR {amount} = 0)) AS was_settled,
           bool_or({period} >= {month} AND ({reserve})) AS is_reserved
    FROM {table}
    WHERE {period} >= {previous} AND {period} < {next} AND {first_broken} IS NULL
    GROUP BY {claim}
)
SELECT coalesce(json_agg(json_build_object('company', company, 'state', state) ORDER BY company, state), '[]')
FROM (
    SELECT company, state FROM claims GROUP BY company, state
    HAVING bool_or(was_open AND was_settled IS NOT TRUE) AND bool_or(is_reserved) IS NOT TRUE
) AS lacking
