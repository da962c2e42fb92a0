package loads

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/lines"
)

// enforceRetention removes the record values of old runs. Open rejects stay, and so do all counts.
func (s *Service) enforceRetention(ctx context.Context, job *ledger.Job) error {
	const batch = 100
	return job.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		rows, _ := conn.Query(ctx, `UPDATE load_runs SET expired = true, record_values = NULL WHERE id IN (
			SELECT id FROM load_runs WHERE NOT expired AND alive_at < now() - $1::interval AND state NOT IN ('running', 'held')
			AND open_rejects = 0
			LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING id, written`, s.config.Options.Retention, batch)
		var id int64
		var journals []keptJournal
		var expired []int64
		byJournal := map[bulk.Journal][]int64{}
		_, err = pgx.ForEachRow(rows, []any{&id, &journals}, func() error {
			for _, journal := range journals {
				byJournal[journal.Journal] = append(byJournal[journal.Journal], id)
			}
			expired = append(expired, id)
			return nil
		})
		for journal, runs := range byJournal {
			err = errors.Join(err, journal.Forget(ctx, conn, runs))
		}
		// An undo of the run that closed a reject reopens it, so its count must survive.
		tx.Queue(`UPDATE load_rejects SET key = '', reason = 'past retention', corrects = '', record = '' WHERE run = ANY ($1)`, expired)
		lines.ForgetDropped(tx)
		tx.RepeatJob(time.Now().Add(min(time.Hour, s.config.Options.Retention)))
		if len(expired) == batch {
			tx.RepeatJob(time.Now())
		}
		return err
	})
}
