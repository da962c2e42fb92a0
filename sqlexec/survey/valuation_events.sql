-- The companies that have a claim with an event after its last close, or with no close, and no event at all in the
-- valuation month or later. So their events are not all loaded.
WITH lagging AS MATERIALIZED (
    SELECT {company} FROM {table} GROUP BY 1 HAVING max({period}) < {month}
), open_claims AS (
    SELECT {company} FROM {table}
    WHERE {company} IN (TABLE lagging)
    GROUP BY {claim}
    HAVING max({period}) FILTER (WHERE {close}) IS DISTINCT FROM max({period})
)
SELECT coalesce(json_agg(json_build_object('company', company) ORDER BY company), '[]')
FROM (SELECT DISTINCT {company}::text AS company FROM open_claims) AS lacking
