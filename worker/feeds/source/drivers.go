package source

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

var (
	// errBadOptions stands for the driver's message, which could quote the password.
	errBadOptions = errors.New("its URL has an option that the driver does not take")
	// errSecondResult covers a procedure that catches its own error and reports it as rows.
	errSecondResult = errors.New("its query returns more than one result set, so the first may be incomplete: " +
		"have it return one, and raise its errors")
)

// driverCursor reads through database/sql.
type driverCursor struct {
	db     *sql.DB
	cancel func()
	tx     *sql.Tx
	rows   *sql.Rows
	names  []string
	cells  []cell
	// targets point at cells.
	targets []any
	// shifting marks a read without a snapshot.
	shifting bool
}

// connect returns a cursor to be closed, and the context for all that is done with it.
func connect(ctx context.Context, connector driver.Connector) (context.Context, *driverCursor) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &driverCursor{db: sql.OpenDB(connector), cancel: cancel}
}

// begin starts the transaction, and runs the preamble in it.
//
// Once begun, the transaction outlives ctx. Under a cancelled context, SQL Server's driver does not wait for the
// answer to a rollback, and gives the next connection a buffer that it is still reading into.
func (c *driverCursor) begin(ctx context.Context, isolation sql.IsolationLevel, preamble ...string) (err error) {
	lasting, abort := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abort)
	c.tx, err = c.db.BeginTx(lasting, &sql.TxOptions{Isolation: isolation})
	detach()
	for i := 0; i < len(preamble) && err == nil; i++ {
		_, err = c.tx.ExecContext(ctx, preamble[i])
	}
	return err
}

// start runs the query. cellFor knows the database's types by their names.
func (c *driverCursor) start(ctx context.Context, query statement, cellFor func(typeName string) cell) error {
	// Unless a statement is prepared, MySQL sends a FLOAT as text, rounded to six digits.
	prepared, err := c.tx.PrepareContext(ctx, query.sql)
	if err != nil {
		return err
	}
	c.rows, err = prepared.QueryContext(ctx, query.arguments...)
	if err != nil {
		return err
	}
	types, err := c.rows.ColumnTypes()
	c.cells = make([]cell, len(types))
	for i, column := range types {
		c.cells[i] = cellFor(column.DatabaseTypeName())
		c.names = append(c.names, column.Name())
		c.targets = append(c.targets, &c.cells[i])
	}
	return err
}

func (c *driverCursor) columns() []string { return c.names }

func (c *driverCursor) hasSnapshot() bool { return !c.shifting }

func (c *driverCursor) next(fields []pgvalue.Field) error {
	if !c.rows.Next() {
		return c.end()
	}
	err := c.rows.Scan(c.targets...)
	for i := range c.cells {
		fields[i] = c.cells[i].field
	}
	return err
}

// end reads all that follows the rows, since an error may come after later result sets.
func (c *driverCursor) end() error {
	outcome := io.EOF
	// Asking for another set would clear the error of this one.
	for c.rows.Err() == nil && c.rows.NextResultSet() {
		for c.rows.Next() {
			continue
		}
		outcome = errSecondResult
	}
	if err := c.rows.Err(); err != nil {
		return fmt.Errorf("in mid-query: %w", err)
	}
	return outcome
}

// close cancels the query, so that the rest of its rows are not read. It does not wait for a server that may be gone.
func (c *driverCursor) close() {
	c.cancel()
	go func() {
		if c.tx != nil {
			_ = c.tx.Rollback() // The server also rolls back when the connection ends.
		}
		c.db.Close()
	}()
}
