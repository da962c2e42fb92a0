-- The barrier keeps the pattern's own conditions, which may be what fails, from
-- being tried on a record before it is filtered out.
CREATE VIEW %[1]s WITH (security_barrier) AS
SELECT %[2]s
FROM (
    SELECT %[3]s FROM %[4]s
    WHERE cardinality(pg_temp.datacall_ctids('first_ctids')) > 0
      AND ctid = ANY (pg_temp.datacall_ctids('first_ctids')) AND %[5]s = ANY (pg_temp.datacall_ids('first_ids'))
    UNION ALL
    SELECT %[3]s FROM %[4]s
    WHERE CASE cardinality(pg_temp.datacall_ctids('%[6]s'))
              WHEN 0 THEN false
              WHEN 1 THEN true
              ELSE ctid >= (pg_temp.datacall_ctids('%[6]s'))[1] AND ctid < (pg_temp.datacall_ctids('%[6]s'))[2]
          END
      AND (ctid <> ALL (pg_temp.datacall_ctids('skipped_ctids')) OR %[5]s <> ALL (pg_temp.datacall_ids('skipped_ids')))
) AS selected;
