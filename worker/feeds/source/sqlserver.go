package source

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

var sqlServer = &dialect{
	quote:  quoter("[", "]"),
	tokens: tokenPattern(plainLiteral, quotedName, `\[[^\]]*\]`, `(?P<marker>\?)`),
	bind:   bindSQLServer,
	open:   openSQLServer,
}

// bindSQLServer spells dates in the only ways that mean the same in every login's language.
func bindSQLServer(number int, value argument) (string, any) {
	marker := fmt.Sprint("@p", number)
	switch value.kind {
	case dateArgument:
		return marker, strings.ReplaceAll(value.text, "-", "")
	case timestampArgument:
		return marker, strings.Replace(value.text, " ", "T", 1)
	}
	return marker, value.native()
}

// sqlServerCursor also heeds the status that a procedure returns.
type sqlServerCursor struct {
	*driverCursor
	status mssql.ReturnStatus
}

// openSQLServer relies on the rollback, since SQL Server has no read-only transaction.
func openSQLServer(ctx context.Context, address *url.URL, query statement) (cursor, error) {
	connector, err := mssql.NewConnector(encryptedByDefault(*address))
	if err != nil {
		return nil, errBadOptions
	}
	ctx, connected := connect(ctx, connector)
	c := &sqlServerCursor{driverCursor: connected}
	if err := c.run(ctx, query); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// encryptedByDefault adds encrypt=true, which also checks the certificate, to a URL that does not say.
// The driver's own default encrypts only the login.
func encryptedByDefault(address url.URL) string {
	options := address.Query()
	for name := range options {
		if strings.EqualFold(name, "encrypt") {
			return address.String()
		}
	}
	options.Set("encrypt", "true")
	address.RawQuery = options.Encode()
	return address.String()
}

var (
	// ownIsolation matches a query that says how it is to be read, whatever the transaction does.
	ownIsolation = regexp.MustCompile(`(?i)\b(NOLOCK|READUNCOMMITTED|READCOMMITTED(LOCK)?|READPAST|ISOLATION\s+LEVEL)\b`)
	plainSelect  = regexp.MustCompile(`(?i)^\s*(SELECT|WITH)\b[^;]*$`)
	// encryptionFault goes by the text, as the driver has no type for these errors.
	encryptionFault = regexp.MustCompile(`TLS Handshake failed|does not support encryption`)
)

func (c *sqlServerCursor) run(ctx context.Context, query statement) error {
	err := c.db.PingContext(ctx)
	if err != nil && encryptionFault.MatchString(err.Error()) {
		return fmt.Errorf("%w: add certificate=FILE or TrustServerCertificate=true to its URL, "+
			"or encrypt=false to read in the clear", err)
	}
	if err != nil {
		return err
	}
	perTransaction, perStatement := c.snapshots(ctx)
	isolation := sql.LevelDefault
	switch {
	case ownIsolation.MatchString(query.sql):
		c.shifting = true
	case perTransaction:
		isolation = sql.LevelSnapshot
	default:
		c.shifting = !perStatement || !plainSelect.MatchString(query.sql)
	}
	if err := c.begin(ctx, isolation); err != nil {
		return err
	}
	query.arguments = append(query.arguments, &c.status)
	return c.start(ctx, query, newCell)
}

// snapshots says which the database allows. One that does not tell is taken to allow neither.
func (c *sqlServerCursor) snapshots(ctx context.Context) (perTransaction, perStatement bool) {
	const allowed = 1
	var state int
	err := c.db.QueryRowContext(ctx, `SELECT snapshot_isolation_state, is_read_committed_snapshot_on
		FROM sys.databases WHERE name = DB_NAME()`).Scan(&state, &perStatement)
	return err == nil && state == allowed, err == nil && perStatement
}

func (c *sqlServerCursor) next(fields []pgvalue.Field) error {
	err := c.driverCursor.next(fields)
	if err == io.EOF && c.status != 0 { //nolint:errorlint // A broken connection can wrap io.EOF too.
		return fmt.Errorf("its procedure returned the status %d, where 0 means success", c.status)
	}
	return err
}
