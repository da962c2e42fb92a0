-- Two values for one cell that the element's rules do not let combine, if there are any.
WITH cells AS (
{{template "cells.sql" .}}
), pairs AS (
    SELECT *, lag(entity) OVER cell AS other_entity, lag(identifiers) OVER cell AS other_identifiers, lag(starts) OVER cell AS other_starts,
           lag(ends) OVER cell AS other_ends, lag(segment) OVER cell AS other_segment, lag(cell) OVER cell AS other_cell
    FROM cells WHERE {{if .Shared}}true{{else}}combine = ''{{end}}
    WINDOW cell AS (PARTITION BY row, position ORDER BY entity, starts, ends, identifiers, segment)
), clashes AS (
    SELECT *, CASE WHEN entity <> other_entity OR (starts, ends) = (other_starts, other_ends) AND identifiers <> other_identifiers
                       THEN CASE combine WHEN '' THEN 'combine' END
                   WHEN starts <= other_ends THEN 'twice'
                   WHEN over_time = '' THEN 'over_time' END AS cause
    FROM pairs WHERE other_entity IS NOT NULL
)
SELECT cause, element, period || ' ' || target::text,
       format('%s of %s (%s)', other_cell, other.file, other.recipient), format('%s of %s (%s)', cell, own.file, own.recipient)
FROM (SELECT * FROM clashes WHERE cause IS NOT NULL LIMIT 1) AS clash
JOIN pg_temp.delivered_rows USING (row)
JOIN element_segments own ON own.id = segment
JOIN element_segments other ON other.id = other_segment
