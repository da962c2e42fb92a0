package source

import (
	"context"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/client"
)

// connectTimeout is for a URL that gives none.
const connectTimeout = 15 * time.Second

// A dialect is one kind of database.
type dialect struct {
	// quote spells a name.
	quote func(name string) string
	// tokens is made by [tokenPattern].
	tokens *regexp.Regexp
	// bind gives the marker for a query's nth value, and what the driver is to send for it.
	bind func(number int, value argument) (marker string, bound any)
	open func(ctx context.Context, address *url.URL, query statement) (cursor, error)
}

func quoter(opening, closing string) func(string) string {
	return func(name string) string {
		return opening + strings.ReplaceAll(name, closing, closing+closing) + closing
	}
}

// A cursor yields the rows of a query, which runs in a transaction that is never committed.
type cursor interface {
	columns() []string
	// hasSnapshot reports that all rows are of one moment.
	hasSnapshot() bool
	// next fills a field for each column, or returns io.EOF once the server has said that there are no more.
	next(fields []pgvalue.Field) error
	close()
}

var dialects = map[string]*dialect{
	"postgres": postgres, "postgresql": postgres, "mysql": mySQL, "mariadb": mySQL, "sqlserver": sqlServer, "oracle": oracle,
}

// parseURL never quotes the URL, which holds the password.
func parseURL(text string) (*url.URL, *dialect, error) {
	address, err := url.Parse(text)
	if err != nil || dialects[address.Scheme] == nil {
		return nil, nil, errors.New("it must be a postgres://, mysql://, mariadb://, sqlserver:// or oracle:// URL, " +
			"with special characters percent-encoded")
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
	Params     map[string]Param

	rows cursor
	// read is a digest of the rows so far. It is kept only without a snapshot, for [Query.Confirm].
	read rowsDigest
}

// Open starts the query. A failure at any later row is an error, and never an early end.
func (q *Query) Open(ctx context.Context, expected []string) (*tabular.Reader, error) {
	rows, err := q.start(ctx)
	if err != nil {
		return nil, err
	}
	q.rows, q.read = rows, rowsDigest{}
	if len(rows.columns()) == 0 {
		return nil, unavailable(errors.New("its query returns no columns"))
	}
	record := &tabular.Record{Fields: make([]pgvalue.Field, len(rows.columns()))}
	reader, err := tabular.NewReader(rows.columns(), expected, func() (*tabular.Record, error) {
		return record, q.fill(record)
	})
	if err != nil {
		return nil, unavailable(err)
	}
	return reader, nil
}

func (q *Query) start(ctx context.Context) (cursor, error) {
	address, dialect, err := parseURL(q.URL)
	if err != nil {
		return nil, unavailable(err)
	}
	query, err := q.statement(dialect)
	if err != nil {
		return nil, client.Invalid("%v", err)
	}
	rows, err := dialect.open(ctx, address, query)
	if err != nil {
		return nil, unavailable(err)
	}
	return rows, nil
}

func (q *Query) statement(dialect *dialect) (statement, error) {
	if q.Table == "" {
		return dialect.fill(strings.TrimRight(q.SQL, "; \t\r\n"), q.Params)
	}
	parts := strings.Split(q.Table, ".")
	for i, part := range parts {
		parts[i] = dialect.quote(part)
	}
	return statement{sql: "SELECT * FROM " + strings.Join(parts, ".")}, nil
}

// fill reads the next row.
func (q *Query) fill(record *tabular.Record) error {
	err := q.rows.next(record.Fields)
	if err == io.EOF { //nolint:errorlint // A broken connection can wrap io.EOF too.
		return err
	}
	if err != nil {
		return unavailable(err)
	}
	record.Line++
	if !q.rows.hasSnapshot() {
		q.read.add(record.Fields)
	}
	return nil
}

// Close ends the query, if it was started.
func (q *Query) Close() {
	if q.rows != nil {
		q.rows.close()
	}
}
