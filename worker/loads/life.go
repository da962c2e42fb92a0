package loads

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// storable makes outside text fit for Postgres.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// sessionOf names a run's transaction.
func sessionOf(run int64) string { return fmt.Sprint("run ", run) }

// begin records the run apart from its transaction, so that it is seen while it waits and runs, and if it dies.
func (e *execution) begin(ctx context.Context) error {
	e.run.State, e.run.StartedAt = model.LoadRunning, time.Now()
	e.run.Source = storable(e.run.Source)
	e.run.Tables = []model.TableCounts{}
	for _, table := range e.spec.Mapping.Tables() {
		e.run.Tables = append(e.run.Tables, model.TableCounts{Table: storable(table)})
	}
	file, request := e.spec.File, e.spec.Options.RequestID
	if e.spec.Options.DryRun {
		file = FolderFile{}
	}
	err := e.ledger.Pool().QueryRow(ctx, `
		INSERT INTO load_runs (state, feed, tables, relations, report, format, request_id, stamp, file_size, file_digest)
		VALUES ($1, $2, $3, load_relations($3), $4, $5, nullif($6, ''), $7, $8, $9) ON CONFLICT (request_id) DO NOTHING RETURNING id`,
		e.run.State, e.run.Feed, tablesOf(&e.run), e.run, storedFormat, request, file.Stamp, file.Size, file.Digest).Scan(&e.run.ID)
	if !errors.Is(err, pgx.ErrNoRows) {
		return ledger.Outage(err)
	}
	earlier, err := e.runOfRequest(ctx, request)
	if err != nil {
		return ledger.Outage(err)
	}
	return model.Conflict("the request %s has been made already: see run %d", request, earlier)
}

// reportProgress gives the run's sign of life. It returns false once someone else has ended the run.
func (e *execution) reportProgress(ctx context.Context) (wanted bool) {
	var read int64
	if program := e.program.Load(); program != nil {
		read = program.Read()
	}
	var state model.LoadState
	// The run's own transaction locks the row as it ends. If this keeps failing, the sweep ends the run.
	err := e.ledger.Pool().QueryRow(ctx, `WITH touched AS (
			UPDATE load_runs SET alive_at = now(), progress = $2, backend = nullif($3, 0)
			WHERE id = (SELECT id FROM load_runs WHERE id = $1 AND state = 'running' FOR UPDATE SKIP LOCKED))
		SELECT state FROM load_runs WHERE id = $1`, e.run.ID, read, e.backend.Load()).Scan(&state)
	return err != nil || state != model.LoadFailed
}

var errEnded = model.Conflict("the run has been ended by someone else")

// end stores a run that is still in the state from, and announces its new one.
func (s *Service) end(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, from model.LoadState) error {
	run.EndedAt = new(time.Now())
	report, values := *run, run.LoadValues
	report.LoadValues, values.Rejects = model.LoadValues{}, nil
	tx.Queue(`UPDATE load_runs SET state = $3, report = $4, record_values = $5, open_rejects = $6, alive_at = clock_timestamp(),
		pending = CASE WHEN $3 = 'held' THEN pending END WHERE id = $1 AND state = $2`,
		run.ID, from, run.State, report, values, run.OpenRejects).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return errEnded
		}
		return nil
	})
	if err := tx.Flush(ctx); err != nil || run.State == model.LoadDryRun {
		return err
	}
	tx.OnCommit(func() {
		s.measure(&report)
		s.config.Log.Info().Int64("run", run.ID).Str("action", run.Action).Str("feed", run.Feed).Str("state", string(run.State)).
			Int64("read", run.Read).Int64("rejected", run.Rejected).Msg("load ended")
	})
	if s.onEnd == nil {
		return nil
	}
	return s.onEnd(ctx, tx, &report)
}

// sweep frees what frozen workers have locked, and fails the runs whose worker has
// died or frozen. A live worker whose session broke gets a moment to say why.
func (s *Service) sweep(ctx context.Context) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		endFrozenSessions(tx, s.config.Lease)
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		rows, _ := conn.Query(ctx, selectRuns+` WHERE state = 'running' AND (alive_at < now() - $1::interval
			OR alive_at < now() - interval '1500 ms' AND backend IS NOT NULL AND NOT EXISTS (SELECT FROM pg_stat_activity
			WHERE pid = backend))
			FOR UPDATE SKIP LOCKED`, s.config.Lease)
		dead, err := pgx.CollectRows(rows, scanRun)
		if err != nil {
			return err
		}
		for _, run := range dead {
			tx.Queue(`UPDATE load_runs SET stamp = '' WHERE id = $1`, run.ID) // So that its file is taken again.
			if err := s.abort(ctx, tx, &run, "its worker stopped before it was done"); err != nil {
				return err
			}
		}
		return nil
	})
}

// abort fails a running run from outside. tx must have locked the run's row, so that the run cannot commit.
func (s *Service) abort(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, reason string) error {
	tx.Queue(endSessions+` AND application_name = $1`, sessionPrefix+sessionOf(run.ID))
	run.State, run.Error = model.LoadFailed, reason
	run.Read = 0
	return s.end(ctx, tx, run, model.LoadRunning)
}
