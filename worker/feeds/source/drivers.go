package source

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
	mssql "github.com/microsoft/go-mssqldb"
	goora "github.com/sijms/go-ora/v2"

	"github.com/datacall/datacall/sqlexec/tabular"
)

var errBadOptions = errors.New("its URL has an option that the driver does not take") // The driver's message could quote the password.

func openMySQL(ctx context.Context, address *url.URL, query string) (cursor, error) {
	config, err := mysql.ParseDSN("/?" + address.RawQuery)
	if err != nil {
		return nil, errBadOptions
	}
	config.Net, config.Addr, config.DBName, config.User = "tcp", address.Host, strings.TrimPrefix(address.Path, "/"), address.User.Username()
	config.Passwd, _ = address.User.Password()
	// Dates stay text, so that a zero date rejects its record and does not end the query.
	config.ParseTime, config.MultiStatements, config.AllowAllFiles, config.Logger = false, false, false, &mysql.NopLogger{}
	if config.TLS != nil && !config.TLS.InsecureSkipVerify {
		config.TLS.ServerName = address.Hostname()
	}
	if config.Timeout == 0 {
		config.Timeout = connectTimeout
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errBadOptions
	}
	// The server gives up on a client that pauses for a minute, as one does while its own write is busy.
	return openDriver(ctx, connector, query, "SET SESSION net_write_timeout = 3600", "SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY")
}

// openSQLServer relies on the rollback, since SQL Server has no read-only transaction.
func openSQLServer(ctx context.Context, address *url.URL, query string) (cursor, error) {
	connector, err := mssql.NewConnector(address.String())
	if err != nil {
		return nil, errBadOptions
	}
	return openDriver(ctx, connector, query)
}

func openOracle(ctx context.Context, address *url.URL, query string) (cursor, error) {
	return openDriver(ctx, goora.NewConnector(address.String()), query, "SET TRANSACTION READ ONLY")
}

// driverCursor reads through database/sql.
type driverCursor struct {
	db     *sql.DB
	cancel func()
	rows   *sql.Rows
	names  []string
	cells  []cell
	// targets point at cells.
	targets []any
}

func openDriver(ctx context.Context, connector driver.Connector, query string, preamble ...string) (_ cursor, err error) {
	c := &driverCursor{db: sql.OpenDB(connector)}
	ctx, c.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	tx, err := c.db.BeginTx(ctx, nil)
	for i := 0; i < len(preamble) && err == nil; i++ {
		_, err = tx.ExecContext(ctx, preamble[i])
	}
	if err != nil {
		return nil, err
	}
	// Unless a statement is prepared, MySQL sends a FLOAT as text, rounded to six digits.
	statement, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if c.rows, err = statement.QueryContext(ctx); err != nil {
		return nil, err
	}
	types, err := c.rows.ColumnTypes()
	c.cells = make([]cell, len(types))
	for i, column := range types {
		c.cells[i] = newCell(column.DatabaseTypeName())
		c.names, c.targets = append(c.names, column.Name()), append(c.targets, &c.cells[i])
	}
	return c, err
}

func (c *driverCursor) columns() []string { return c.names }

func (c *driverCursor) next(fields []tabular.Field) error {
	if !c.rows.Next() {
		if err := c.rows.Err(); err != nil {
			return fmt.Errorf("in mid-query: %w", err)
		}
		return io.EOF
	}
	err := c.rows.Scan(c.targets...)
	for i := range c.cells {
		fields[i] = c.cells[i].field
	}
	return err
}

// close cancels first, which rolls the transaction back without reading the rest of the rows.
func (c *driverCursor) close() {
	c.cancel()
	c.db.Close()
}
