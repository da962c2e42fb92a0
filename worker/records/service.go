// Package records serves reads, deletes and snapshots of the base schema. They
// reach withheld columns too, so all need an admin.
package records

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// Service is safe for concurrent use.
type Service struct {
	Ledger *ledger.Ledger
	// Schema is the base schema.
	Schema string
}

// Read writes the rows of table that the CQL query where matches.
func (s *Service) Read(ctx context.Context, by client.Caller, table, where string, format tabular.Format, w io.Writer) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error {
		return records.Read(ctx, conn, records.Selection{Schema: s.Schema, Table: table, Query: where}, format, w)
	})
}

// Snapshot writes each table of scope to the writer that open returns for it.
func (s *Service) Snapshot(ctx context.Context, by client.Caller, scope records.Scope, open func(records.Heading) (io.Writer, error)) error {
	return s.reading(ctx, by, func(conn *pgx.Conn) error { return records.WriteSnapshot(ctx, conn, s.Schema, scope, open) })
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
		deletion, err := records.Delete(ctx, conn, records.Selection{Schema: s.Schema, Table: table, Query: where}, dryRun)
		report.Matched, report.Cascades = deletion.Rows, deletion.Cascades
		if err != nil || dryRun {
			return err
		}
		report.Deleted = deletion.Rows
		return nil
	})
	if err != nil {
		return nil, refusal(err)
	}
	return report, nil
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
