-- One row, if init has run for this pattern role and base schema.
SELECT FROM pg_roles, pg_tables
WHERE rolname = current_setting('datacall.pattern_role')
  AND schemaname = current_setting('datacall.base_schema') AND tablename = 'personal_auto_policy'
