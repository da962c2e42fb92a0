package loads

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/s2"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// outcome is what a run has found out. A held run keeps it, so that any worker can finish the run.
type outcome struct {
	Plan   bulk.Plan `json:"Plan"`
	Digest string    `json:"Digest"`
	// Whole is set if the source had all of the feed's records.
	Whole bool `json:"Whole"`
	// Closes has the single rejects that it read again, and Rereads the runs all of whose records it did.
	Closes  []rejectID `json:"Settles"`
	Rereads []int64    `json:"Rereads"`
	// Undoes is the applied run, and Drops are the held ones, that read only the start of its file.
	Undoes int64   `json:"Undoes"`
	Drops  []int64 `json:"Drops"`

	// The records of a held run are the numbered Parts of Bundle.
	Fingerprint string        `json:"Fingerprint"`
	Bundle      ledger.Bundle `json:"Bundle"`
	Parts       int           `json:"Parts"`
}

func (o *outcome) replaces() bool { return o.Plan.Replaces() }

// storeHeld stores the mapped records, so that accepting needs neither the source nor the mapping again.
func (e *execution) storeHeld(ctx context.Context, pending *bulk.Pending) error {
	o := &e.outcome
	o.Bundle = ledger.NewBundle()
	for block, err := range pending.Blocks() {
		if err != nil {
			return err
		}
		e.tx.PutPart(o.Bundle, o.Parts, s2.Encode(nil, block))
		o.Parts++
		if o.Parts%16 == 0 {
			if err := e.tx.Flush(ctx); err != nil {
				return err
			}
		}
	}
	e.tx.Queue(`UPDATE load_runs SET pending = $2 WHERE id = $1`, e.run.ID, o)
	return e.dropOvertaken(ctx, e.tx, &e.run, o)
}

// dropOvertaken drops the feed's held runs whose records this one has too.
func (s *Service) dropOvertaken(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, o *outcome) error {
	var overtaken []int64
	tx.Queue(`SELECT array_agg(id) FROM load_runs WHERE state = 'held' AND feed = $1 AND id <> $2
		AND ($3 OR digest = $4 AND tables && $5 OR id = ANY ($6))`,
		run.Feed, run.ID, o.Whole, o.Digest, tablesOf(run), o.Drops).QueryRow(func(row pgx.Row) error { return row.Scan(&overtaken) })
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	for _, id := range overtaken {
		if _, err := s.drop(ctx, tx, id, model.ActorWorker, fmt.Sprintf("run %d has taken its place", run.ID)); err != nil {
			return err
		}
	}
	return nil
}

// takeHeld locks a held run, and deletes its records as of the commit.
func takeHeld(ctx context.Context, tx *ledger.Tx, id int64) (*model.LoadRun, *outcome, error) {
	run, err := lockRun(ctx, tx, id)
	if err != nil {
		return nil, nil, err
	} else if run.State != model.LoadHeld {
		return nil, nil, model.Conflict("run %d is %s, not held", id, run.State)
	}
	conn, err := tx.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := checkFormat(ctx, conn, id); err != nil {
		return nil, nil, err
	}
	o := new(outcome)
	tx.Queue(`SELECT pending FROM load_runs WHERE id = $1`, id).QueryRow(func(row pgx.Row) error { return row.Scan(o) })
	if err := tx.Flush(ctx); err != nil {
		return nil, nil, err
	}
	tx.DeleteBundle(o.Bundle)
	return run, o, nil
}

func (s *Service) drop(ctx context.Context, tx *ledger.Tx, id int64, by string, notes ...string) (*model.LoadRun, error) {
	run, _, err := takeHeld(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	run.State = model.LoadDropped
	run.DecidedBy = by
	run.Notes = append(run.Notes, notes...)
	run.Applied, run.RowCounts = 0, model.RowCounts{}
	for i := range run.Tables {
		run.Tables[i].RowCounts = model.RowCounts{}
	}
	return run, s.end(ctx, tx, run, model.LoadHeld)
}

// Reject drops a held run. Nothing of it was ever applied.
func (s *Service) Reject(ctx context.Context, by model.Caller, id int64) (run *model.LoadRun, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	err = s.Transact(ctx, sessionOf(id), func(ctx context.Context, tx *ledger.Tx, _ *pgx.Conn) (err error) {
		run, err = s.drop(ctx, tx, id, by.Name)
		return err
	})
	return run, err
}

// storedFormat numbers what a run keeps for its accept and its undo: an [outcome],
// its records with their origins, and each [keptJournal]. It must go up when
// bulk's does, and with any change here that an earlier program would misread.
const storedFormat = bulk.Format

// checkFormat refuses a run that a later datacall stored. Workers of two versions share a ledger during an upgrade.
func checkFormat(ctx context.Context, conn *pgx.Conn, run int64) error {
	var format int
	if err := conn.QueryRow(ctx, `SELECT format FROM load_runs WHERE id = $1`, run).Scan(&format); err != nil {
		return err
	}
	if format > storedFormat {
		return model.Conflict("run %d was stored in format %d, and this datacall knows only %d: upgrade it", run, format, storedFormat)
	}
	return nil
}
