-- Gives each key its group. Every key must have exactly one, or its values would be lost or counted twice.
SELECT source, min(target) AS target,
       CASE WHEN min(target) IS NULL THEN 'is missing' WHEN min(target) <> max(target) THEN 'leads to more than one value' END AS problem
FROM ({{.Sources}}) AS sources
LEFT JOIN (SELECT {{.From}}::text COLLATE "C", nullif({{.To}}::text, '') COLLATE "C" FROM {{.Table}}) AS dictionary (source, target) USING (source)
GROUP BY source
