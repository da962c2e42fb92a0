// Package quality keeps what a carrier says about its own data: the edits that
// it adds to its tables, and the months for which there is nothing to load.
// Loads and the sandbox read both through package edits.
package quality

import (
	"context"
	"embed"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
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
	return sqltext.Name(s.setup.Schemas.Base, table)
}

// List returns the definition of one table, or of each that has any for "".
func (s *Service) List(ctx context.Context, table string) (*model.EditList, error) {
	list := &model.EditList{Tables: []edits.Table{}}
	err := s.transact(ctx, func(conn *pgx.Conn) (err error) {
		list.Tables, err = s.definitions(ctx, conn, table)
		return err
	})
	return list, err
}

func (s *Service) definitions(ctx context.Context, conn *pgx.Conn, only string) ([]edits.Table, error) {
	names, err := s.definedTables(ctx, conn, only)
	if err != nil {
		return nil, err
	}
	tables := []edits.Table{}
	for _, name := range names {
		table, err := registry.For(ctx, conn, s.setup.Schemas.Base, name)
		if err != nil {
			return nil, err
		}
		table.Edits = append([]edits.Edit{}, table.Edits...)
		tables = append(tables, table)
	}
	return tables, nil
}

// definedTables names one table if it is there, or for "" each that a pack or the carrier defines.
func (s *Service) definedTables(ctx context.Context, conn *pgx.Conn, only string) ([]string, error) {
	if only != "" {
		_, err := s.describe(ctx, conn, only)
		return []string{only}, err
	}
	all, err := registry.Definitions(ctx, conn)
	names := slices.AppendSeq(slices.Collect(maps.Keys(all.Packed)), maps.Keys(all.Own))
	slices.Sort(names)
	return slices.Compact(names), err
}

// Packs lists the packs that are installed or shipped.
func (s *Service) Packs(ctx context.Context) (*model.PackList, error) {
	installed, err := registry.Packs(ctx, s.ledger.Pool())
	return &model.PackList{Packs: installed.List()}, err
}

// Rules lists the rules of the installed packs.
func (s *Service) Rules(ctx context.Context) (*model.RuleList, error) {
	rules, err := registry.Rules(ctx, s.ledger.Pool())
	return &model.RuleList{Rules: append([]packs.Rule{}, rules...)}, err
}

// refusal makes an error in the caller's SQL theirs to see, with what it was wrapped in. Any other stays as it is.
func refusal(err error) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Classify(err) != fault.Permanent {
		return err
	}
	return model.Invalid("%s", strings.Replace(err.Error(), raised.Error(), raised.Message, 1))
}
