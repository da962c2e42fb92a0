-- The LoadBasis of the tables $1 in the snapshot $2. A version is after the
-- snapshot if its transaction has committed since. One that a restored database
-- has from another server's future is before every snapshot.
WITH seen AS (
    SELECT name, coalesce((
        SELECT version FROM load_versions
        WHERE table_name = name AND (pg_visible_in_snapshot(xid, $2::text::pg_snapshot) OR xid >= pg_snapshot_xmax(pg_current_snapshot()))
        ORDER BY version DESC LIMIT 1), 0) AS version
    FROM unnest($1::text[]) AS name
), later AS (
    SELECT DISTINCT run, settled FROM seen JOIN load_versions AS v ON table_name = name AND v.version > seen.version
), open AS (
    SELECT id AS run, feed, open_rejects AS count FROM load_runs
    WHERE open_rejects > 0 AND tables && $1 AND id NOT IN (SELECT run FROM later)
)
SELECT json_build_object(
    'tables', ARRAY(SELECT json_build_object('table', name, 'version', version, 'runs', ARRAY(
        SELECT run FROM load_versions AS v WHERE table_name = name AND v.version <= seen.version ORDER BY v.version DESC LIMIT 20)) FROM seen),
    -- Records that were corrected after the snapshot are still missing from it.
    'rejected', (SELECT coalesce(sum(count), 0) FROM open) + (SELECT coalesce(sum(settled), 0) FROM later),
    'rejects', ARRAY(SELECT to_json(open) FROM open ORDER BY run DESC LIMIT 100),
    'held_feeds', ARRAY(SELECT DISTINCT coalesce(nullif(feed, ''), 'run ' || id) FROM load_runs WHERE state = 'held' AND tables && $1),
    'late_feeds', ARRAY(SELECT feed FROM load_deadlines WHERE late_at < now() AND tables && $1 ORDER BY feed))
