-- Other roles create objects in our schemas, so no name is looked up there.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL jit = off;
SET LOCAL datacall.base_schema = {{literal .Base}};
SET LOCAL datacall.patterns_schema = {{literal .Patterns}};
SET LOCAL datacall.ledger_schema = {{literal .Ledger}};
SET LOCAL datacall.worker_role = {{literal .Worker.Name}};
SET LOCAL datacall.pattern_role = {{literal .Pattern.Name}};
SET LOCAL datacall.rehearsal_role = {{literal .Rehearsal.Name}};
