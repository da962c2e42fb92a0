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
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// Service is safe for concurrent use.
type Service struct {
	Ledger  *ledger.Ledger
	Schemas hds.Schemas
	Loads   *loads.Service
}

// Read writes the rows of table that the CQL query where matches.
func (s *Service) Read(ctx context.Context, by model.Caller, table, where string, format tabular.Format, w io.Writer) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error {
		return records.Read(ctx, conn, s.selection(table, where), format, w)
	})
}

// Snapshot writes each table of scope to the writer that open returns for it.
func (s *Service) Snapshot(ctx context.Context, by model.Caller, scope records.Scope, open records.Opener) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error {
		return records.WriteSnapshot(ctx, conn, s.Schemas.Base, scope, open, s.Loads.RowFilters()...)
	})
}

func (s *Service) selection(table, where string) records.Selection {
	return records.Selection{Schema: s.Schemas.Base, Table: table, Query: where, RowFilters: s.Loads.RowFilters()}
}

func (s *Service) reading(ctx context.Context, by model.Caller, read func(*pgx.Conn) error) error {
	if err := by.Need(model.Admin); err != nil {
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
func (s *Service) Delete(ctx context.Context, by model.Caller, table, where string, dryRun bool) (*model.Deletion, error) {
	report := &model.Deletion{Table: table, DryRun: dryRun}
	selection := s.selection(table, where)
	err := s.reading(ctx, by, func(conn *pgx.Conn) error {
		deletion, err := records.PrepareDelete(ctx, conn, selection)
		if err != nil {
			return err
		}
		report.Cascades = deletion.Tables[1:]
		if dryRun {
			report.Matched, err = deletion.Count(ctx)
		}
		return err
	})
	if err == nil && !dryRun {
		tables := append([]string{table}, report.Cascades...)
		err = s.Loads.Write(ctx, tables, func(ctx context.Context, tx *ledger.Tx, _ *pgx.Conn) error {
			return s.runDeletion(ctx, tx, by, selection, report)
		})
	}
	if err != nil {
		return nil, refusal(err)
	}
	return report, nil
}

// runDeletion leaves the query out of the history, since viewers see that and its terms are values.
func (s *Service) runDeletion(ctx context.Context, tx *ledger.Tx, by model.Caller, rows records.Selection, report *model.Deletion) error {
	tx.Queue("SET CONSTRAINTS ALL IMMEDIATE") // So that a deferred one is a refusal, not a failed commit.
	conn, err := tx.Conn(ctx)
	if err != nil {
		return err
	}
	// The tables may have changed while this waited for its turn.
	deletion, err := records.PrepareDelete(ctx, conn, rows)
	if err != nil {
		return err
	}
	report.Cascades = deletion.Tables[1:]
	loads.Lock(tx, deletion.Tables...)
	// The carrier's triggers find names as they do in a load, and never in the ledger.
	tx.Queue(`SELECT set_config('search_path', format('%I, %I, public, pg_temp', $1::text, $2::text), true)`, s.Schemas.Base,
		s.Schemas.Patterns)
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
	report.Matched, report.Deleted = effects[0].Deleted, effects[0].Deleted
	report.Run = run.ID
	return nil
}

func refusal(err error) error {
	switch refused, ok := errors.AsType[*records.RequestError](err); {
	case !ok:
		return err
	case refused.Missing:
		return model.NotFound("%v", refused)
	case refused.Blocked:
		return model.Conflict("%v", refused)
	default:
		return model.Invalid("%v", refused)
	}
}
