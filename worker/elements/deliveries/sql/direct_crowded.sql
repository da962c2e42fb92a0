-- Whether some cell of the table direct had more than one value.
SELECT EXISTS (SELECT FROM pg_temp.direct WHERE "#values" > num_nonnulls({{range $i, $c := .Values}}{{if $i}}, {{end}}{{quote .Name}}{{end}}))
