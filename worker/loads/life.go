package loads

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// storable makes outside text fit for Postgres.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// begin records the run apart from its transaction, so that it is seen while it runs, and if it dies.
func (e *execution) begin(ctx context.Context) error {
	e.run.State, e.run.StartedAt, e.run.Source, e.run.Tables = client.LoadRunning, time.Now(), storable(e.run.Source), []client.TableCounts{}
	tables := e.job.Mapping.Tables()
	for i, table := range tables {
		tables[i] = storable(table)
		e.run.Tables = append(e.run.Tables, client.TableCounts{Table: tables[i]})
	}
	err := e.ledger.Pool().QueryRow(ctx, `INSERT INTO load_runs (state, feed, tables, report, backend, format) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
		e.run.State, e.run.Feed, tables, e.run, e.conn.PgConn().PID(), storedFormat).Scan(&e.run.ID)
	e.tx.Queue(`SELECT set_config('application_name', 'datacall load ' || $1::bigint, true)`, e.run.ID)
	return errors.Join(ledger.Outage(err), e.tx.Flush(ctx))
}

// keepAlive reports progress until stop is called.
func (e *execution) keepAlive(ctx context.Context) (stop func()) {
	done, stopped, id := make(chan struct{}), make(chan struct{}), e.run.ID
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(min(500*time.Millisecond, e.config.Lease/4))
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			var read int64
			if program := e.program.Load(); program != nil {
				read = program.Read()
			}
			// If this keeps failing, the sweep ends the run. The row is locked only by the run's own commit.
			_, _ = e.ledger.Pool().Exec(ctx, `UPDATE load_runs SET alive_at = now(), progress = $2
				WHERE id = (SELECT id FROM load_runs WHERE id = $1 AND state = 'running' FOR UPDATE SKIP LOCKED)`, id, read)
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

var errOvertaken = client.Conflict("the run has been ended by someone else")

// end stores a run that is still in the state from, and announces its new one.
func (s *Service) end(ctx context.Context, tx *ledger.Tx, run *client.LoadRun, from client.LoadState) error {
	run.EndedAt = new(time.Now())
	report, values := *run, run.LoadValues
	report.LoadValues, values.Rejects = client.LoadValues{}, nil
	tx.Queue(`UPDATE load_runs SET state = $3, report = $4, record_values = $5, open_rejects = $6, alive_at = clock_timestamp(),
		pending = CASE WHEN $3 = 'held' THEN pending END WHERE id = $1 AND state = $2`,
		run.ID, from, run.State, report, values, run.OpenRejects).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return errOvertaken
		}
		return nil
	})
	if err := tx.Flush(ctx); err != nil || run.State == client.LoadDryRun {
		return err
	}
	tx.OnCommit(func() {
		s.measure(&report)
		s.config.Log.Info().Int64("run", run.ID).Str("action", run.Action).Str("feed", run.Feed).Str("state", string(run.State)).
			Int64("read", run.Read).Int64("rejected", run.Rejected).Msg("load ended")
	})
	if s.Ended == nil {
		return nil
	}
	return s.Ended(ctx, tx, &report)
}

// sweep fails the runs whose worker has died or frozen, and frees what a frozen
// one has locked. A live worker whose session broke gets a moment to say why.
func (s *Service) sweep(ctx context.Context) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		var dead []client.LoadRun
		tx.Queue(selectRuns+` WHERE state = 'running' AND (alive_at < now() - $1::interval
				OR alive_at < now() - interval '1500 ms' AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = backend))
			FOR UPDATE SKIP LOCKED`, s.config.Lease).Query(func(rows pgx.Rows) (err error) {
			dead, err = pgx.CollectRows(rows, scanRun)
			return err
		})
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		for _, run := range dead {
			tx.Queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
				WHERE application_name = 'datacall load ' || $1::bigint AND usename = current_user AND datname = current_database()`, run.ID)
			run.State, run.Read, run.Error = client.LoadFailed, 0, "its worker stopped before it was done"
			if err := s.end(ctx, tx, &run, client.LoadRunning); err != nil {
				return err
			}
		}
		return nil
	})
}
