{{- define "value_in_unit" -}}
    CASE WHEN e.scale = e.current_scale THEN v.value ELSE {{inUnit "v.value::numeric * e.scale" "e.current_scale"}}::text END AS value
{{- end -}}
-- The values that go into a delivery, each with its row, and in its element's current unit.
SELECT p.row, p.entity, p.starts, p.ends, e.position, e.numeric, e.combine, e.over_time, v.element, v.segment, v.identifiers, v.cell,
       {{template "value_in_unit"}}
FROM element_values v
JOIN pg_temp.picked e USING (element, version)
JOIN pg_temp.placed p USING (segment, identifiers)
WHERE {{.Segments}}
