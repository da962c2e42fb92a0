package precedent

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
)

// Result names one run's result.
type Result struct {
	Call         string
	Version, Run int
}

// Question asks for the earlier answer to compare a result with.
type Question struct {
	Result
	Body *messages.Call
	// NotPrefixed, unless empty, keeps out the calls whose ids start with it.
	NotPrefixed string
}

// answerSQL takes the call's own last answer, even one that was withdrawn. Otherwise it takes, of the latest
// answers to the pattern or to one of its name, that with the most parameters in common: last year's for the same
// state, and not this year's for another. For a result that has been sent, only calls offered before it count.
const answerSQL = `WITH own AS (
	SELECT position, pattern_digest, EXISTS (SELECT FROM call_outcomes
		WHERE (call_id, version, run) = ($1, $2, $3) AND sent_by <> '') AS was_sent
	FROM call_versions WHERE (call_id, version) = ($1, $2)
), patterns AS (
	SELECT pattern_digest FROM own
	UNION (SELECT right(digest, 64) FROM approved_patterns WHERE name = $4 AND name <> '' ORDER BY approved_at DESC LIMIT 20)
), candidates AS (
	SELECT call_id, version, run, true AS is_own, true AS is_same_pattern, version::bigint AS position FROM call_outcomes
	WHERE call_id = $1 AND (version, run) < ($2, $3) AND sent_by <> '' AND bundle IS NOT NULL
	UNION ALL
	SELECT latest.* FROM own, patterns, LATERAL (
		SELECT call_id, version, o.run, false, v.pattern_digest = own.pattern_digest, v.position
		FROM call_versions v JOIN call_outcomes o USING (call_id, version)
		WHERE v.pattern_digest = patterns.pattern_digest AND call_id <> $1 AND (v.position < own.position OR NOT was_sent)
			AND sent_by <> '' AND bundle IS NOT NULL AND o.state <> 'withheld' AND ($6 = '' OR NOT starts_with(call_id, $6))
		ORDER BY v.position DESC LIMIT 200) AS latest
)
SELECT call_id, version, run FROM candidates JOIN call_bodies USING (call_id, version), LATERAL (
	SELECT convert_from(body, 'UTF8')::json -> 'params' AS params OFFSET 0) AS given
ORDER BY is_own DESC,
	(SELECT count(*) FROM json_each_text($5::json) WHERE NOT is_own AND params ->> key = value) DESC,
	is_same_pattern DESC, position DESC, run DESC
LIMIT 1`

// FindAnswer returns a result that was sent and is kept, or nil if there is none.
func FindAnswer(ctx context.Context, tx *ledger.Tx, q Question) (*Result, error) {
	params := []byte("{}")
	if len(q.Body.Params) > 0 {
		params, _ = json.Marshal(q.Body.Params) // Strings always encode.
	}
	var found []Result
	tx.Queue(answerSQL, q.Call, q.Version, q.Run, q.Body.Pattern.Name, string(params), q.NotPrefixed).
		Query(func(rows pgx.Rows) (err error) {
			found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Result])
			return err
		})
	if err := tx.Flush(ctx); err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}
