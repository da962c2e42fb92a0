-- Follows each key through a dictionary of changes, to the one that it has now. A key that is not there stays.
WITH RECURSIVE changes AS MATERIALIZED (
    SELECT DISTINCT {{.From}}::text COLLATE "C" AS old, {{.To}}::text COLLATE "C" AS new FROM {{.Table}} WHERE {{.From}}::text <> {{.To}}::text
), walk (source, target, depth) AS (
    SELECT source, source, 0 FROM ({{.Sources}}) AS sources
    UNION
    SELECT source, new, depth + 1 FROM walk JOIN changes ON old = target WHERE depth <= 20
)
SELECT source, (array_agg(target ORDER BY depth DESC))[1] AS target,
       CASE WHEN max(depth) > 20 THEN 'goes round in a circle, or through more than 20 changes'
            WHEN count(*) > max(depth) + 1 THEN 'leads to more than one value' END AS problem
FROM walk GROUP BY source
