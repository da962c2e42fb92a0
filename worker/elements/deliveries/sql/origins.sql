-- The first $7 values of the elements $3 that went into the rows of the delivery $1 whose keys include $4.
-- $2 are its segments, $5 the period that each went into, and $6 the elements of which only the last value counts.
SELECT json_build_object(
    'element', element, 'version', version, 'period', period, 'identifiers', identifiers::json, 'value', value, 'unit', definition->>'unit',
    'superseded', element = ANY ($6) AND ends < last_end, 'recipient', recipient, 'file', file, 'cell', cell, 'collected_at', collected_at)
FROM (
    SELECT element, version, r.period, identifiers, value, recipient, file, cell, collected_at, r.ends,
           {{if .Aligned}}max(r.ends) OVER (PARTITION BY element, coalesce(entity::text, v.identifiers), used.period){{else}}r.ends{{end}} AS last_end
    FROM unnest($2::bigint[], $5::text[]) AS used (segment, period)
    JOIN element_segments s ON s.id = used.segment
    JOIN element_requests r ON r.name = s.request
    JOIN element_values v USING (segment)
    LEFT JOIN (SELECT * FROM element_delivery_keys WHERE delivery = $1) AS k USING (identifiers)
    WHERE v.segment = ANY ($2) AND element = ANY ($3) AND ($4::jsonb = '{}' OR coalesce(target, identifiers::jsonb) @> $4)
    ORDER BY element, identifiers, r.ends
    LIMIT $7
) AS origins
JOIN (SELECT name AS element, version, definition FROM element_versions) AS versions USING (element, version)
ORDER BY element, identifiers, ends
