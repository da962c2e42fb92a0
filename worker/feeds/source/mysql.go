package source

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var mySQL = &dialect{
	quote:  backquote,
	tokens: tokenPattern(`'(?:[^'\\]|\\.)*'`, `"(?:[^"\\]|\\.)*"`, "`[^`]*`", `#[^\n]*`, `(?P<marker>\?)`),
	bind:   func(_ int, value argument) (string, any) { return "?", value.native() },
	open:   openMySQL,
}

var backquote = quoter("`", "`")

// openMySQL gives each TIMESTAMP its offset. The server shows one in the session's zone, and does not say which
// that is. The zone is left as it is, because CURDATE(), DATE() and the query's own conditions depend on it.
func openMySQL(ctx context.Context, address *url.URL, query statement) (cursor, error) {
	connector, err := mySQLConnector(address)
	if err != nil {
		return nil, errBadOptions
	}
	c, err := startMySQL(ctx, connector, query)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.cells, lacksOffset) {
		return c, nil
	}
	c.close()
	c, err = startMySQL(ctx, connector, withTimestampsInUTC(query, c))
	if err != nil {
		return nil, fmt.Errorf("it has a TIMESTAMP column, which a procedure gives without its zone: "+
			"add time_zone='%%2B00:00' to its URL (%w)", err)
	}
	return c, nil
}

func mySQLConnector(address *url.URL) (driver.Connector, error) {
	config, err := mysql.ParseDSN("/?" + address.RawQuery)
	if err != nil {
		return nil, err
	}
	config.Net, config.Addr = "tcp", address.Host
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	// Dates stay text, so that a zero date rejects its record and does not end the query.
	config.ParseTime = false
	config.MultiStatements, config.AllowAllFiles = false, false
	config.Logger = &mysql.NopLogger{}
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	// The driver's own default reads in the clear, even from a server that offers TLS.
	config.TLSConfig = cmp.Or(config.TLSConfig, "preferred")
	if config.TLS != nil && !config.TLS.InsecureSkipVerify {
		config.TLS.ServerName = address.Hostname()
	}
	return mysql.NewConnector(config)
}

func startMySQL(ctx context.Context, connector driver.Connector, query statement) (_ *driverCursor, err error) {
	ctx, c := connect(ctx, connector)
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	err = c.begin(ctx, sql.LevelDefault,
		// The server gives up on a client that pauses for a minute, as one does while its own write is busy.
		"SET SESSION net_write_timeout = 3600",
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
		"START TRANSACTION READ ONLY")
	if err != nil {
		return nil, err
	}
	offset, err := sessionOffset(ctx, c.tx)
	if err != nil {
		return nil, err
	}
	return c, c.start(ctx, query, func(typeName string) cell {
		column := newCell(typeName)
		if column.typeName == "TIMESTAMP" {
			column.offset = offset
		}
		return column
	})
}

var fixedOffset = regexp.MustCompile(`^[+-]\d\d:\d\d$`)

// sessionOffset is empty for a zone whose offset can change.
func sessionOffset(ctx context.Context, tx *sql.Tx) (string, error) {
	var zone string
	err := tx.QueryRowContext(ctx, "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)").Scan(&zone)
	switch {
	case zone == "UTC":
		return "+00:00", err
	case fixedOffset.MatchString(zone):
		return zone, err
	}
	return "", err
}

func lacksOffset(c cell) bool { return c.typeName == "TIMESTAMP" && c.offset == "" }

// withTimestampsInUTC selects from the query. UNIX_TIMESTAMP gives a column's stored instant, even in the hour
// that the clocks repeat. A null and a zero date stay as they are.
func withTimestampsInUTC(query statement, result *driverCursor) statement {
	const inUTC = `IF(UNIX_TIMESTAMP(%[1]s) > 0,
		CONCAT(CAST('1970-01-01' AS DATETIME(6)) + INTERVAL UNIX_TIMESTAMP(%[1]s) * 1000000 MICROSECOND, '+00:00'),
		CONCAT(%[1]s)) AS %[1]s`
	columns := make([]string, len(result.names))
	for i, name := range result.names {
		columns[i] = backquote(name)
		if lacksOffset(result.cells[i]) {
			columns[i] = fmt.Sprintf(inUTC, columns[i])
		}
	}
	query.sql = "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + query.sql + "\n) AS feed"
	return query
}
