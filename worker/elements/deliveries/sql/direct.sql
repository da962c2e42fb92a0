-- A row for each set of identifiers in each period that was asked, with how many values went into it.
-- Postgres expects few rows and would sort them, which is slow for keys that all start alike.
SET LOCAL enable_sort = off;
{{- if lt (len .Values) 8}}
-- With so few values to a row, each parallel worker would hold nearly every row, and the leader combine them all again.
SET LOCAL max_parallel_workers_per_gather = 0;
{{- end}}
CREATE TEMP TABLE direct ON COMMIT DROP AS
SELECT period AS "#span", identifiers AS "#identifiers", count(*) AS "#values"
{{- range .Values}}, min(value) FILTER (WHERE element = {{literal .Name}}) AS {{quote .Name}}{{end}}
FROM (SELECT period, identifiers, element,
      {{- if .Rescaled}} {{template "value_in_unit"}} FROM element_values v JOIN pg_temp.picked e USING (element, version) WHERE
      {{- else}} value FROM element_values v WHERE element IN ({{range $i, $c := .Values}}{{if $i}}, {{end}}{{literal .Name}}{{end}}) AND
      {{- end}} {{.Segments}}) AS cells
GROUP BY identifiers, period;
SET LOCAL enable_sort TO DEFAULT; SET LOCAL max_parallel_workers_per_gather TO DEFAULT
