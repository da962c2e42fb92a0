// Package totals keeps the general ledger's figures in the worker's ledger, where no pattern can read them,
// and the differences that people have accepted. The sandbox sets them beside the tables, for a check and
// for each result alike.
package totals

import (
	"context"
	"embed"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store sets the totals beside the tables.
type Store interface {
	Tie(ctx context.Context, tolerance books.Tolerance) (survey.TiedBooks, error)
}

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	ledger *ledger.Ledger
	store  Store
	// checkTurn is full during a check. Checks share the connections that look at runs' tables, and must leave them enough.
	checkTurn chan struct{}
}

// Open brings the package's tables up to date.
func Open(ctx context.Context, l *ledger.Ledger, store Store) (*Service, error) {
	return &Service{ledger: l, store: store, checkTurn: make(chan struct{}, 1)}, l.Migrate(ctx, "totals", migrations)
}

// Remove takes a total out of force, and returns it.
func (s *Service) Remove(ctx context.Context, by model.Caller, id int64) (removed *books.Total, err error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	err = s.change(ctx, func(conn *pgx.Conn) error {
		totals, err := registry.Totals(ctx, conn)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(totals, func(total books.Total) bool { return total.ID == id })
		if at < 0 {
			return errNoTotal(id)
		}
		removed = &totals[at]
		_, err = conn.Exec(ctx, `UPDATE book_totals SET (ended_by, ended_at) = ($2, now()) WHERE id = $1`, id, by.Name)
		return err
	})
	return removed, err
}

// change has the changes of all workers take turns. Readers are not held up.
func (s *Service) change(ctx context.Context, work func(*pgx.Conn) error) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue(`LOCK TABLE book_totals IN SHARE ROW EXCLUSIVE MODE`)
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		return work(conn)
	})
}

func errNoTotal(id int64) error {
	return model.NotFound("no total in force has the id %d: `datacall totals check` lists them, and one that is replaced gets a new id", id)
}
