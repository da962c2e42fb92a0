-- A delivery's rows, from the table direct. A step that has nothing to combine is left out.
WITH typed AS (
    SELECT period, period_start, period_end, "#ends", "#identifiers"{{range .Values}}, {{quote .Name}}::{{.Type}}{{end}}
    FROM pg_temp.direct
    JOIN (SELECT DISTINCT span AS "#span", ends AS "#ends", period, period_start, period_end FROM pg_temp.sources) AS periods USING ("#span")
), aligned AS (
{{- if .Aligned}}
    SELECT period, period_start, period_end, "#identifiers"
    {{- range .Values}},
        {{if eq .OverTime "sum"}}sum({{quote .Name}})
        {{- else}}(array_agg({{quote .Name}} ORDER BY "#ends" DESC) FILTER (WHERE {{quote .Name}} IS NOT NULL))[1]{{end}} AS {{quote .Name}}
    {{- end}}
    FROM typed GROUP BY "#identifiers", period, period_start, period_end
{{- else}}
    SELECT * FROM typed
{{- end}}
), keyed AS (
    SELECT aligned.*
    {{- range .By}}, ({{if $.LookedUp}}"#target"{{else}}"#identifiers"::json{{end}}->>{{literal .}}) AS {{quote .}}{{end}}
    FROM aligned{{if .LookedUp}} JOIN (SELECT identifiers AS "#identifiers", target AS "#target" FROM pg_temp.keys) AS keys USING ("#identifiers"){{end}}
)
{{- if .Combined}}
SELECT period, period_start, period_end{{range .By}}, {{quote .}}{{end}}{{range .Values}}, {{.Combine}}({{quote .Name}}) AS {{quote .Name}}{{end}}
FROM keyed GROUP BY period, period_start, period_end{{range .By}}, {{quote .}}{{end}}
{{- else}}
SELECT * FROM keyed
{{- end}}
