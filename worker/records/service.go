// Package records serves reads, deletes and snapshots of the base schema. They
// reach withheld columns too, so all need an admin.
package records

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
)

// Service is safe for concurrent use.
type Service struct {
	Ledger  *ledger.Ledger
	Schemas hds.Schemas
	Loads   *loads.Service
}

// Read writes the rows of table that the CQL query where matches.
func (s *Service) Read(ctx context.Context, by client.Caller, table, where string, format tabular.Format, w io.Writer) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error {
		return records.Read(ctx, conn, s.selection(table, where), format, w)
	})
}

// Snapshot writes each table of scope to the writer that open returns for it.
func (s *Service) Snapshot(ctx context.Context, by client.Caller, scope records.Scope, open records.Opener) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error {
		return records.WriteSnapshot(ctx, conn, s.Schemas.Base, scope, open, s.Loads.RowFilters()...)
	})
}

func (s *Service) selection(table, where string) records.Selection {
	return records.Selection{Schema: s.Schemas.Base, Table: table, Query: where, RowFilters: s.Loads.RowFilters()}
}

func (s *Service) reading(ctx context.Context, by client.Caller, read func(*pgx.Conn) error) error {
	if err := by.Need(client.Admin); err != nil {
		return err
	}
	conn, err := s.Ledger.LongPool().Acquire(ctx)
	if err != nil {
		return ledger.Outage(err)
	}
	defer conn.Release()
	return refusal(read(conn.Conn()))
}

// Delete removes the rows of table that the CQL query where matches, all or none.
func (s *Service) Delete(ctx context.Context, by client.Caller, table, where string, dryRun bool) (*client.Deletion, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	report := &client.Deletion{Table: table, DryRun: dryRun}
	err := s.Ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue("SET CONSTRAINTS ALL IMMEDIATE") // So that a deferred one is a refusal, not a failed commit.
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		deletion, err := records.PrepareDelete(ctx, conn, s.selection(table, where))
		if err != nil {
			return err
		}
		if report.Cascades = deletion.Tables[1:]; dryRun {
			report.Matched, err = deletion.Count(ctx)
			return err
		}
		return s.runDeletion(ctx, tx, by, deletion, report)
	})
	if err != nil {
		return nil, refusal(err)
	}
	return report, nil
}

// runDeletion leaves the query out of the history, since viewers see that and its terms are values.
func (s *Service) runDeletion(ctx context.Context, tx *ledger.Tx, by client.Caller, deletion *records.Deletion, report *client.Deletion) error {
	loads.Lock(tx, deletion.Tables...)
	// The carrier's triggers find names as they do in a load, and never in the ledger.
	tx.Queue(`SELECT set_config('search_path', format('%I, %I, public, pg_temp', $1::text, $2::text), true)`, s.Schemas.Base, s.Schemas.Patterns)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	effects, err := deletion.Run(ctx)
	if err != nil {
		return err
	}
	tx.Queue(`SET LOCAL search_path TO DEFAULT`)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	change := loads.Change{Action: "delete", By: by.Name}
	for _, effect := range effects {
		change.Tables = append(change.Tables, bulk.TableResult{Table: effect.Table, Deleted: effect.Deleted, Updated: effect.Updated})
	}
	run, err := loads.Record(ctx, tx, change)
	if err != nil {
		return err
	}
	report.Matched, report.Deleted, report.Run, report.MadeStale = effects[0].Deleted, effects[0].Deleted, run.ID, run.MadeStale
	return nil
}

func refusal(err error) error {
	switch refused, ok := errors.AsType[*records.RequestError](err); {
	case !ok:
		return err
	case refused.Missing:
		return client.NotFound("%v", refused)
	case refused.Blocked:
		return client.Conflict("%v", refused)
	default:
		return client.Invalid("%v", refused)
	}
}
