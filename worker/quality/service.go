// Package quality keeps what a carrier says about its own data: the edits that
// it adds to its tables, and the months for which there is nothing to load.
// Loads and the sandbox read both through package edits.
package quality

import (
	"context"
	"embed"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	ledger *ledger.Ledger
	setup  hds.Setup
	// rowFilters are the tables whose row-level security is meant.
	rowFilters []string
}

const jobSuspects = "quality_suspects"

// Open brings the package's tables up to date.
func Open(ctx context.Context, l *ledger.Ledger, setup hds.Setup, rowFilters []string) (*Service, error) {
	if err := l.Migrate(ctx, "quality", migrations); err != nil {
		return nil, err
	}
	// An init that replaced a suspects view knew nothing of the carrier's edits.
	err := l.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Ensure(ledger.Task{Kind: jobSuspects})
		return nil
	})
	return &Service{ledger: l, setup: setup, rowFilters: rowFilters}, err
}

// Jobs are the kinds of job that the package needs a worker to run.
func (s *Service) Jobs() []ledger.Kind {
	refresh := func(ctx context.Context, _ *ledger.Job) error {
		return s.transact(ctx, func(conn *pgx.Conn) error { return hds.RefreshSuspects(ctx, conn, s.setup) })
	}
	return []ledger.Kind{{Name: jobSuspects, Concurrency: 1, Attempts: 3, Work: refresh}}
}

// transact gives work a transaction that may scan, with only Postgres's catalog on its search path.
func (s *Service) transact(ctx context.Context, work func(*pgx.Conn) error) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue(`SET LOCAL search_path = pg_catalog, pg_temp`)
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		return work(conn)
	})
}

func (s *Service) source(table string) string {
	return pgx.Identifier{s.setup.Schemas.Base, table}.Sanitize()
}

// List returns the definition of one table, or of each that has any for "".
func (s *Service) List(ctx context.Context, table string) (*client.EditList, error) {
	list := &client.EditList{Tables: []edits.Table{}}
	err := s.transact(ctx, func(conn *pgx.Conn) (err error) {
		list.Tables, err = s.definitions(ctx, conn, table)
		return err
	})
	return list, err
}

func (s *Service) definitions(ctx context.Context, conn *pgx.Conn, only string) ([]edits.Table, error) {
	names := []string{only}
	if only == "" {
		var shipped []string
		for _, table := range edits.Shipped() {
			shipped = append(shipped, table.Name)
		}
		rows, _ := conn.Query(ctx, `SELECT unnest($1::text[]) UNION SELECT table_name FROM datacall.edit_tables ORDER BY 1`, shipped)
		var err error
		if names, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	} else if _, err := s.describe(ctx, conn, only); err != nil {
		return nil, err
	}

	var tables []edits.Table
	for _, name := range names {
		table, err := edits.For(ctx, conn, s.setup.Schemas.Base, name)
		if err != nil {
			return nil, err
		}
		table.Edits = append([]edits.Edit{}, table.Edits...)
		tables = append(tables, table)
	}
	return tables, nil
}

// refusal makes an error in the caller's SQL theirs to see. Any other stays as it is.
func refusal(err error, about string) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Classify(err) != fault.Permanent {
		return err
	}
	return client.Invalid("%s: %s", about, raised.Message)
}
