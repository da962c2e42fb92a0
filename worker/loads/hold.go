package loads

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/s2"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// outcome is what a run has found out. A held run keeps it, so that any worker can finish the run.
type outcome struct {
	Plan   bulk.Plan `json:"Plan"`
	Digest string    `json:"Digest"`
	// Whole is set if the source had all of the feed's records, and Settles has the rejects that it read again.
	Whole   bool       `json:"Whole"`
	Settles []rejectID `json:"Settles"`

	// The records of a held run are the numbered Parts of Bundle.
	Fingerprint string        `json:"Fingerprint"`
	Bundle      ledger.Bundle `json:"Bundle"`
	Parts       int           `json:"Parts"`
}

func (o *outcome) replaces() bool { return o.Plan.Period != nil && o.Plan.Period.Replace != nil }

// hold stores the mapped records, so that accepting needs neither the source nor the mapping again.
func (e *execution) hold(ctx context.Context, written *bulk.Written) error {
	o := &e.outcome
	o.Bundle = ledger.NewBundle()
	for block, err := range written.Blocks() {
		if err != nil {
			return err
		}
		e.tx.PutPart(o.Bundle, o.Parts, s2.Encode(nil, block))
		if o.Parts++; o.Parts%16 == 0 {
			if err := e.tx.Flush(ctx); err != nil {
				return err
			}
		}
	}
	e.tx.Queue(`UPDATE load_runs SET pending = $2 WHERE id = $1`, e.run.ID, o)
	return e.dropOvertaken(ctx, e.tx, &e.run, o)
}

// dropOvertaken drops the feed's held runs whose records this one has too.
func (s *Service) dropOvertaken(ctx context.Context, tx *ledger.Tx, run *client.LoadRun, o *outcome) error {
	var overtaken []int64
	tx.Queue(`SELECT array_agg(id) FROM load_runs WHERE state = 'held' AND feed = $1 AND id <> $2 AND ($3 OR digest = $4 AND tables && $5)`,
		run.Feed, run.ID, o.Whole, o.Digest, tablesOf(run)).QueryRow(func(row pgx.Row) error { return row.Scan(&overtaken) })
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	for _, id := range overtaken {
		if _, err := s.drop(ctx, tx, id, client.ActorWorker, fmt.Sprintf("run %d has taken its place", run.ID)); err != nil {
			return err
		}
	}
	return nil
}

// takeHeld locks a held run, and deletes its records as of the commit.
func takeHeld(ctx context.Context, tx *ledger.Tx, id int64) (*client.LoadRun, *outcome, error) {
	run, err := lockRun(ctx, tx, id)
	if err != nil {
		return nil, nil, err
	} else if run.State != client.LoadHeld {
		return nil, nil, client.Conflict("run %d is %s, not held", id, run.State)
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

func (s *Service) drop(ctx context.Context, tx *ledger.Tx, id int64, by string, notes ...string) (*client.LoadRun, error) {
	run, _, err := takeHeld(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	run.State, run.DecidedBy, run.Notes = client.LoadDropped, by, append(run.Notes, notes...)
	run.Applied, run.RowCounts = 0, client.RowCounts{}
	for i := range run.Tables {
		run.Tables[i].RowCounts = client.RowCounts{}
	}
	return run, s.end(ctx, tx, run, client.LoadHeld)
}

// Reject drops a held run. Nothing of it was ever applied.
func (s *Service) Reject(ctx context.Context, by client.Caller, id int64) (run *client.LoadRun, err error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) (err error) {
		tx.Long()
		run, err = s.drop(ctx, tx, id, by.Name)
		return err
	})
	return run, err
}

// Accept applies exactly the changes that a held run previewed, or refuses if its tables have moved on.
func (s *Service) Accept(ctx context.Context, by client.Caller, id int64) (*client.LoadRun, error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	held, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.transact(ctx, func(tx *ledger.Tx, conn *pgx.Conn) error {
		Lock(tx, tablesOf(held)...)
		run, o, err := takeHeld(ctx, tx, id)
		if err != nil {
			return err
		}
		tables, err := s.replay(ctx, conn, run, o)
		if errors.Is(err, errMovedOn) {
			return client.Conflict("%v since run %d was held, so its preview no longer holds: run it again, or reject it", err, id)
		} else if err != nil {
			return err
		}
		run.State, run.DecidedBy = client.LoadApplied, by.Name
		if err := s.applied(ctx, tx, run, o, tables); err != nil {
			return err
		}
		return s.end(ctx, tx, run, client.LoadHeld)
	})
	if err != nil {
		return nil, Explain(err)
	}
	return s.Show(ctx, by, id)
}

var errMovedOn = errors.New("the table has moved on")

// replay writes a held run's records again. Another run in between is a refusal;
// a change by hand is one if it makes any difference to what this write does.
func (s *Service) replay(ctx context.Context, conn *pgx.Conn, run *client.LoadRun, o *outcome) ([]bulk.TableResult, error) {
	var moved bool
	err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM load_versions
		WHERE table_name = ANY ($2) AND changed > 0 AND at > (SELECT alive_at FROM load_runs WHERE id = $1))`, run.ID, targetNames(&o.Plan)).Scan(&moved)
	if err != nil {
		return nil, err
	}
	for _, target := range o.Plan.Targets {
		table, err := bulk.Describe(ctx, conn, s.config.Schemas, target.Table.Name)
		if err != nil {
			return nil, err
		}
		moved = moved || !reflect.DeepEqual(table.Columns, target.Table.Columns)
	}
	if moved {
		return nil, errMovedOn
	}
	o.Plan.Schemas, o.Plan.RowFilters, o.Plan.Preview = s.config.Schemas, s.config.RowFilters, true
	written, err := bulk.Write(ctx, conn, o.Plan, func(ctx context.Context, in *bulk.Input) error {
		for number := range o.Parts {
			part, err := s.ledger.Part(ctx, o.Bundle, number)
			if err == nil {
				part, err = s2.Decode(nil, part)
			}
			if err == nil {
				err = in.Replay(part)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer written.Close()
	if fingerprint, err := written.Fingerprint(ctx); err != nil {
		return nil, err
	} else if fingerprint != o.Fingerprint {
		return nil, errMovedOn
	}
	return written.Tables, written.Keep(ctx)
}

func targetNames(plan *bulk.Plan) (names []string) {
	for _, target := range plan.Targets {
		names = append(names, target.Table.Name)
	}
	return names
}
