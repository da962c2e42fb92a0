-- The provenance of the tables $1 in the snapshot $2.
WITH RECURSIVE below (relation) AS (
    -- The tables, their partitions, and what their views and materialized views are made from.
    SELECT unnest(load_relations($1::text[]))::oid
    UNION
    SELECT part FROM below, LATERAL (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
        UNION ALL
        SELECT refobjid FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
        WHERE ev_class = relation AND ev_type = '1' AND refclassid = 'pg_class'::regclass) AS parts (part)
), family (relation) AS (
    -- A record that a parent rejected may have been meant for any of its partitions.
    TABLE below
    UNION
    SELECT inhparent FROM family JOIN pg_inherits ON inhrelid = relation
), sources AS MATERIALIZED (
    SELECT ARRAY(SELECT relation::regclass FROM family) AS relations, ARRAY(
        SELECT unnest($1::text[])
        UNION
        SELECT (SELECT relname::text COLLATE "default" FROM pg_class WHERE oid = relation) FROM family) AS names
), seen AS (
    -- A version is after the snapshot if its transaction has committed since. One that
    -- a restored database has from another server's future is before every snapshot.
    SELECT name, coalesce((
        SELECT version FROM load_versions
        WHERE table_name = name AND (pg_visible_in_snapshot(xid, $2::text::pg_snapshot) OR xid >= pg_snapshot_xmax(pg_current_snapshot()))
        ORDER BY version DESC LIMIT 1), 0) AS version
    FROM sources, unnest(names) AS name
), later AS (
    SELECT DISTINCT run, settled FROM seen JOIN load_versions AS v ON table_name = name AND v.version > seen.version
), missing AS (
    SELECT id AS run, feed, open_rejects AS count, dismissed_rejects AS dismissed FROM load_runs AS r, sources
    WHERE open_rejects + dismissed_rejects > 0 AND (tables && names OR r.relations && sources.relations)
      AND id NOT IN (SELECT run FROM later)
)
SELECT json_build_object(
    'tables', ARRAY(
        SELECT json_build_object('table', name, 'version', version, 'runs', ARRAY(
            SELECT run FROM load_versions AS v WHERE table_name = name AND v.version <= seen.version ORDER BY v.version DESC LIMIT 20))
        FROM seen WHERE name = ANY ($1) OR version > 0 ORDER BY name COLLATE "C"),
    -- Records that were corrected after the snapshot are still missing from it.
    'rejected', (SELECT coalesce(sum(count + dismissed), 0) FROM missing) + (SELECT coalesce(sum(settled), 0) FROM later),
    'dismissed', (SELECT coalesce(sum(dismissed), 0) FROM missing),
    'rejects', ARRAY(SELECT to_jsonb(missing) - 'dismissed' FROM missing WHERE count > 0 ORDER BY run DESC LIMIT 100),
    'held_feeds', ARRAY(
        SELECT DISTINCT coalesce(nullif(feed, ''), 'run ' || id) FROM load_runs AS r, sources
        WHERE state = 'held' AND (tables && names OR r.relations && sources.relations)),
    'late_feeds', ARRAY(SELECT feed FROM load_deadlines, sources WHERE late_at < now() AND tables && names ORDER BY feed))
