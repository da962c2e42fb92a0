{{- define "combined_value" -}}
    coalesce(CASE combine WHEN 'sum' THEN sum(number) WHEN 'min' THEN min(number) WHEN 'max' THEN max(number) END::text,
             CASE combine WHEN 'max' THEN max(value) ELSE min(value) END) AS value
{{- end}}
{{- define "as_number"}}LATERAL (SELECT CASE WHEN numeric THEN value::numeric END AS number) AS typed{{end -}}
-- A delivery's rows. Gathering a row's values in one object costs the same for each value however many columns
-- there are, where an aggregate for each column would test every value against all of them.
-- A step that has nothing to combine is left out.
WITH cells AS (
{{template "cells.sql" .}}
), renamed AS (
{{- if .Renamed}}
    SELECT row, entity, ends, element, numeric, combine, over_time, {{template "combined_value"}}
    FROM cells, {{template "as_number"}} GROUP BY row, entity, ends, element, numeric, combine, over_time
{{- else}}
    SELECT * FROM cells
{{- end}}
), aligned AS (
{{- if .Shared}}
    SELECT row, element, numeric, combine,
           coalesce(sum(value::numeric) FILTER (WHERE over_time = 'sum')::text, (array_agg(value ORDER BY ends DESC))[1]) AS value
    FROM renamed GROUP BY row, entity, element, numeric, combine
{{- else}}
    SELECT * FROM renamed
{{- end}}
), combined AS (
{{- if .Merged}}
    SELECT row, element, {{template "combined_value"}} FROM aligned, {{template "as_number"}} GROUP BY row, element, combine
{{- else}}
    SELECT * FROM aligned
{{- end}}
)
SELECT r.period, r.period_start, r.period_end{{range .By}}, r.target->>{{literal .}} AS {{quote .}}{{end}}, wide.*
FROM (SELECT row, jsonb_object_agg(element, value) AS fields FROM combined GROUP BY row) AS gathered
JOIN pg_temp.delivered_rows r USING (row),
jsonb_to_record(gathered.fields) AS wide ({{.Columns}})
