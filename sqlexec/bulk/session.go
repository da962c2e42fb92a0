package bulk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/hds"
)

// session runs a series of statements. After the first error it runs none, so
// only the end of a series needs checking.
type session struct {
	ctx  context.Context
	conn *pgx.Conn
	err  error
}

// enter finds names as the carrier's own triggers and defaults would expect, and never in the ledger.
func (s *session) enter(schemas hds.Schemas) {
	s.exec(`SET LOCAL search_path = %s, %s, public, pg_temp;
		SET LOCAL jit = off; SET LOCAL default_statistics_target = 10; SET CONSTRAINTS ALL IMMEDIATE`, ident(schemas.Base),
		ident(schemas.Patterns))
}

func (s *session) leave() {
	s.exec(`SET LOCAL search_path TO DEFAULT; SET LOCAL enable_nestloop TO DEFAULT`)
}

// exec returns the number of rows that its last statement affected.
func (s *session) exec(format string, args ...any) int64 {
	if s.err != nil {
		return 0
	}
	tag, err := s.conn.Exec(s.ctx, fmt.Sprintf(format, args...))
	s.err = err
	return tag.RowsAffected()
}

// rows does not prepare its statement, which is never used twice.
func rows[T any](s *session, scan pgx.RowToFunc[T], format string, args ...any) []T {
	if s.err != nil {
		return nil
	}
	result, _ := s.conn.Query(s.ctx, fmt.Sprintf(format, args...), pgx.QueryExecModeExec)
	found, err := pgx.CollectRows(result, scan)
	s.err = err
	return found
}

func value[T any](s *session, format string, args ...any) (first T) {
	if found := rows(s, pgx.RowTo[T], format, args...); len(found) > 0 {
		return found[0]
	}
	return first
}

func (s *session) exists(table string) bool {
	return value[bool](s, `SELECT to_regclass(%s) IS NOT NULL`, literal(table))
}

// isEmpty is false for a table that may only look empty.
func (s *session) isEmpty(table *Table) bool {
	return !table.RowSecurity && value[bool](s, `SELECT NOT EXISTS (SELECT FROM %s)`, table.SQL)
}

// try runs steps under a savepoint, and takes them back if some row is at fault.
// Otherwise it keeps them only if asked, as each savepoint that is kept after
// a write uses up one of the 64 beyond which the whole server slows.
func (s *session) try(keep bool, steps func()) *pgconn.PgError {
	s.exec(`SAVEPOINT trial`)
	steps()
	fault := rowFault(s.err)
	if fault != nil {
		s.err = nil
	}
	if fault != nil || !keep {
		s.exec(`ROLLBACK TO trial`)
	}
	s.exec(`RELEASE trial`)
	return fault
}

// rowFault picks out the errors that other values might not have met: data
// exceptions, constraints, a trigger's RAISE, and an entry too large for its index.
func rowFault(err error) *pgconn.PgError {
	fault, ok := errors.AsType[*pgconn.PgError](err)
	if ok && (slices.Contains([]string{"22", "23", "P0"}, fault.Code[:2]) || fault.Code == "54000") {
		return fault
	}
	return nil
}

const (
	foreignKeyViolation   = "23503"
	insufficientPrivilege = "42501"
)

func hasCode(err error, code string) bool {
	fault, ok := errors.AsType[*pgconn.PgError](err)
	return ok && fault.Code == code
}

var temporaries atomic.Int64

// temporary returns a name for an object that lasts no longer than the transaction.
func temporary(purpose string) string {
	return fmt.Sprintf("pg_temp.bulk_%s_%d", purpose, temporaries.Add(1))
}

// materialize stores a query's rows, and returns where, and how many.
func (s *session) materialize(purpose, format string, args ...any) (name string, count int64) {
	name = temporary(purpose)
	return name, s.exec(`CREATE TEMP TABLE %s ON COMMIT DROP AS %s`, name, fmt.Sprintf(format, args...))
}

// These spell the parts of statements.
