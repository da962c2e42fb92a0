-- Claims up to $2 due jobs of kind $1 for the interval $3. A lease that ran out
-- counts as a failure. Where failures are bounded ($5), a job that keeps losing
-- its worker is taken only by an idle one ($4), so that it takes no others with it.
WITH due AS (
    SELECT id, due_at, leased, $5 AND leased AND failures >= 2 AS alone
    FROM jobs
    WHERE kind = $1 AND due_at <= now()
    ORDER BY due_at
    LIMIT $2
    FOR UPDATE SKIP LOCKED
), taken AS (
    SELECT * FROM due WHERE NOT EXISTS (SELECT FROM due WHERE alone)
    UNION ALL
    (SELECT * FROM due WHERE alone AND $4 LIMIT 1)
)
UPDATE jobs
SET due_at = now() + $3, leased = true, attempt = attempt + 1, failures = failures + taken.leased::integer
FROM taken
WHERE jobs.id = taken.id
RETURNING jobs.id, key, payload, attempt, failures, taken.due_at, taken.leased, taken.alone
