SELECT %[1]s FROM %[2]s
WHERE cardinality(pg_temp.datacall_ctids('first_ctids')) > 0
  AND ctid = ANY (pg_temp.datacall_ctids('first_ctids')) AND %[3]s = ANY (pg_temp.datacall_ids('first_ids'))
UNION ALL
SELECT %[1]s FROM %[2]s
WHERE CASE cardinality(pg_temp.datacall_ctids('%[4]s'))
          WHEN 0 THEN false
          WHEN 1 THEN true
          ELSE ctid >= (pg_temp.datacall_ctids('%[4]s'))[1] AND ctid < (pg_temp.datacall_ctids('%[4]s'))[2]
      END
  AND (ctid <> ALL (pg_temp.datacall_ctids('skipped_ctids')) OR %[3]s <> ALL (pg_temp.datacall_ids('skipped_ids')))
