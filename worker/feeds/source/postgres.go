package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

var postgres = &dialect{
	quote:  quoter(`"`, `"`),
	tokens: tokenPattern(`[eE]'(?:[^'\\]|\\.|'')*'`, plainLiteral, quotedName, `(?P<marker>\$\d+)`, `\$\w*\$.*?\$\w*\$`),
	bind:   bindPostgres,
	open:   openPostgres,
}

// bindPostgres sends text without a type, which the server reads as it would a quoted literal.
func bindPostgres(number int, value argument) (string, any) {
	marker := fmt.Sprint("$", number)
	if value.kind == nullArgument {
		return marker, nil
	}
	return marker, []byte(value.text)
}

// postgresCursor passes on the server's own text for each value.
type postgresCursor struct {
	conn  *pgconn.PgConn
	rows  *pgconn.ResultReader
	names []string
	// types has the OID of each column's type.
	types []uint32
}

func openPostgres(ctx context.Context, address *url.URL, query statement) (cursor, error) {
	config, err := pgconn.ParseConfig(address.String())
	if err != nil {
		return nil, errors.New("its URL is not a valid libpq URL, or names a file that cannot be read")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = "datacall feed"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &postgresCursor{conn: conn}
	err = conn.Exec(ctx, `BEGIN READ ONLY; SET LOCAL datestyle = ISO; SET LOCAL intervalstyle = postgres;
		SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL client_encoding = 'UTF8';
		SET LOCAL lc_monetary = 'C'`).Close()
	if err == nil {
		values := make([][]byte, len(query.arguments))
		for i, argument := range query.arguments {
			values[i], _ = argument.([]byte)
		}
		c.rows = conn.ExecParams(ctx, query.sql, values, nil, nil, nil)
		if len(c.rows.FieldDescriptions()) == 0 {
			_, err = c.rows.Close()
		}
	}
	if err != nil {
		c.close()
		return nil, err
	}
	for _, column := range c.rows.FieldDescriptions() {
		c.names = append(c.names, column.Name)
		c.types = append(c.types, column.DataTypeOID)
	}
	return c, nil
}

func (c *postgresCursor) hasSnapshot() bool { return true }

func (c *postgresCursor) columns() []string { return c.names }

func (c *postgresCursor) next(fields []pgvalue.Field) error {
	if !c.rows.NextRow() {
		if _, err := c.rows.Close(); err != nil {
			return fmt.Errorf("in mid-query: %w", err)
		}
		return io.EOF
	}
	for i, value := range c.rows.Values() {
		switch c.types[i] {
		case pgtype.TextOID, pgtype.VarcharOID, pgtype.TextArrayOID, pgtype.VarcharArrayOID:
			fields[i] = pgvalue.Field{Text: value}
		case pgtype.BPCharOID:
			fields[i] = pgvalue.Field{Text: withoutPadding(value)}
		default:
			fields[i] = pgvalue.Field{Text: value, Kind: pgvalue.Native}
		}
	}
	return nil
}

func (c *postgresCursor) close() { c.conn.Conn().Close() }
