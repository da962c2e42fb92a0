-- What the query in the function datacall_parsed does with each stand-in. Postgres checks rights only when a query
-- starts, but lists them as it parses: the kinds as bits, of which 2 is SELECT, and the columns as their numbers
-- plus 7, where 0 is the whole row. The pattern's objects are on the search path, so ours is set first.
SET LOCAL search_path = pg_catalog, pg_temp;
SELECT json_build_object(
    'table', relname,
    'writes', coalesce(substring(entry FROM ':requiredPerms ([0-9]+)')::bigint & ~2 <> 0, false),
    'columns', ARRAY(
        SELECT attname FROM pg_attribute
        WHERE attrelid = pg_class.oid AND attnum > 0
          AND string_to_array(substring(entry FROM ':selectedCols \(b ([0-9 ]+)\)'), ' ') && ARRAY['7', (attnum + 7)::text]))
FROM pg_proc
CROSS JOIN string_to_table(prosqlbody::text, ' :relid ') AS entry
JOIN pg_class ON pg_class.oid = substring(entry FROM '^[0-9]+')::oid AND relnamespace = pg_my_temp_schema()
WHERE pronamespace = pg_my_temp_schema() AND proname = 'datacall_parsed'
