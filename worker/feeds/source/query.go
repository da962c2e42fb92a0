package source

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// connectTimeout is for a URL that gives none.
const connectTimeout = 15 * time.Second

// A dialect is one kind of database.
type dialect struct {
	// quotes go round each part of a table's name.
	quotes [2]string
	open   func(ctx context.Context, address *url.URL, query string) (cursor, error)
}

// A cursor yields the rows of a query, which runs in a transaction that is never committed.
type cursor interface {
	columns() []string
	// next fills a field for each column, or returns io.EOF once the server has said that there are no more.
	next(fields []tabular.Field) error
	close()
}

var dialects = map[string]dialect{
	"postgres": {[2]string{`"`, `"`}, openPostgres}, "postgresql": {[2]string{`"`, `"`}, openPostgres},
	"mysql": {[2]string{"`", "`"}, openMySQL}, "mariadb": {[2]string{"`", "`"}, openMySQL},
	"sqlserver": {[2]string{"[", "]"}, openSQLServer},
	"oracle":    {[2]string{`"`, `"`}, openOracle},
}

// parseURL never quotes the URL, which holds the password.
func parseURL(text string) (*url.URL, dialect, error) {
	address, err := url.Parse(text)
	if err != nil || dialects[address.Scheme].open == nil {
		return nil, dialect{}, errors.New("it must be a postgres://, mysql://, mariadb://, sqlserver:// or oracle:// URL, with special characters percent-encoded")
	}
	return address, dialects[address.Scheme], nil
}

// CheckURL refuses what is not the URL of a kind of database that can be read.
func CheckURL(text string) error {
	_, _, err := parseURL(text)
	return err
}

// Query is the rows of a table, a view or a statement.
type Query struct {
	URL string
	// Table is a name as the database stores it, after any schema and a dot.
	Table, SQL string
	rows       cursor
}

// Open starts the query. A failure at any later row is an error, and never an early end.
func (q *Query) Open(ctx context.Context, expected []string) (*tabular.Reader, error) {
	address, dialect, err := parseURL(q.URL)
	if err != nil {
		return nil, unavailable(err)
	}
	statement := strings.TrimRight(q.SQL, "; \t\r\n")
	if q.Table != "" {
		parts := strings.Split(q.Table, ".")
		for i, part := range parts {
			parts[i] = dialect.quotes[0] + strings.ReplaceAll(part, dialect.quotes[1], dialect.quotes[1]+dialect.quotes[1]) + dialect.quotes[1]
		}
		statement = "SELECT * FROM " + strings.Join(parts, ".")
	}
	rows, err := dialect.open(ctx, address, statement)
	if err != nil {
		return nil, unavailable(err)
	}
	if q.rows = rows; len(rows.columns()) == 0 {
		return nil, unavailable(errors.New("its query returns no columns"))
	}
	record := &tabular.Record{Fields: make([]tabular.Field, len(rows.columns()))}
	reader, err := tabular.NewReader(rows.columns(), expected, func() (*tabular.Record, error) {
		err := rows.next(record.Fields)
		if record.Line++; err != nil && err != io.EOF { //nolint:errorlint // A broken connection can wrap io.EOF too.
			return nil, unavailable(err)
		}
		return record, err
	})
	if err != nil {
		return nil, unavailable(err)
	}
	return reader, nil
}

// Close ends the query, if it was started.
func (q *Query) Close() {
	if q.rows != nil {
		q.rows.close()
	}
}
