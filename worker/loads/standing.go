package loads

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Standing is what the history of runs says of a feed.
type Standing struct {
	// LastState is that of its latest run, dry runs aside.
	LastState model.LoadState
	// Behind is set if the latest run of its source failed, was rejected or is held. A rejects file is not its source.
	Behind      bool
	Late        bool
	Held        []int64
	OpenRejects int64
}

// Standings has one for each of the feeds, in their order.
func (s *Service) Standings(ctx context.Context, feeds ...string) ([]Standing, error) {
	// Open rejects are not indexed by feed, so they are summed once for all feeds.
	rows, _ := s.ledger.Pool().Query(ctx, `WITH open AS MATERIALIZED (
			SELECT feed, sum(open_rejects)::bigint AS rejects FROM load_runs WHERE open_rejects > 0 GROUP BY feed)
		SELECT coalesce((SELECT state FROM load_runs WHERE feed = name AND state <> 'dry_run' ORDER BY id DESC LIMIT 1), ''),
			coalesce((SELECT state IN ('failed', 'dropped', 'held') FROM load_runs
				WHERE feed = name AND state NOT IN ('dry_run', 'running') AND report ->> 'action' <> 'undo' AND NOT report ? 'corrections'
				ORDER BY id DESC LIMIT 1), false),
			EXISTS (SELECT FROM load_deadlines WHERE feed = name AND late_at < now()),
			ARRAY(SELECT id FROM load_runs WHERE state = 'held' AND feed = name ORDER BY id),
			coalesce((SELECT rejects FROM open WHERE feed = name), 0)
		FROM unnest($1::text[]) WITH ORDINALITY AS asked (name, place) ORDER BY place`, feeds)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Standing])
}

// Expect says when a feed will be late for its tables. A zero time is never.
func Expect(tx *ledger.Tx, feed string, tables []string, lateAt time.Time) {
	if lateAt.IsZero() {
		tx.Queue(`DELETE FROM load_deadlines WHERE feed = $1`, feed)
		return
	}
	tx.Queue(`INSERT INTO load_deadlines VALUES ($1, $2, $3)
		ON CONFLICT (feed) DO UPDATE SET tables = excluded.tables, late_at = excluded.late_at`, feed, tables, lateAt)
}
