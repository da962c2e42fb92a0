SELECT to_json(relname)
FROM pg_class
WHERE oid = ANY (ARRAY(
        SELECT coalesce(pg_partition_root(owner), owner)::oid
        FROM unnest('{%s}'::oid[]) AS used,
             coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = used), used) AS owner))
  AND relkind IN ('r', 'p', 'v', 'm', 'f')
  AND relnamespace = quote_ident(%s)::regnamespace
