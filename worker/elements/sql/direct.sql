-- A row for each set of identifiers in each period, with how many values went into it.
-- Postgres expects few rows and would sort them, which is slow for keys that all start alike.
SET LOCAL enable_sort = off;
CREATE TEMP TABLE direct ON COMMIT DROP AS
SELECT period_start, identifiers AS "#identifiers", count(*) AS "#values"
{{- range .Elements}}, min(value) FILTER (WHERE element = {{literal .}}) AS {{quote .}}{{end}}
FROM (SELECT period_start, identifiers, element, {{template "value_in_unit"}}
      FROM element_values v JOIN pg_temp.picked e USING (element, version) JOIN pg_temp.sources USING (segment)
      WHERE {{.Segments}}) AS cells
GROUP BY period_start, identifiers;
SET LOCAL enable_sort TO DEFAULT
