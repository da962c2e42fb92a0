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

	"github.com/datacall/datacall/sqlexec/tabular"
)

// postgresCursor passes on the server's own text for each value.
type postgresCursor struct {
	conn  *pgconn.PgConn
	rows  *pgconn.ResultReader
	names []string
	kinds []tabular.FieldKind
}

func openPostgres(ctx context.Context, address *url.URL, query string) (cursor, error) {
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
		SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL client_encoding = 'UTF8'`).Close()
	if err == nil {
		c.rows = conn.ExecParams(ctx, query, nil, nil, nil, nil)
		if len(c.rows.FieldDescriptions()) == 0 {
			_, err = c.rows.Close()
		}
	}
	if err != nil {
		c.close()
		return nil, err
	}
	for _, column := range c.rows.FieldDescriptions() {
		kind := tabular.Native
		if oid := column.DataTypeOID; oid == pgtype.TextOID || oid == pgtype.VarcharOID || oid == pgtype.BPCharOID || oid == moneyOID {
			kind = tabular.Typed
		}
		c.names, c.kinds = append(c.names, column.Name), append(c.kinds, kind)
	}
	return c, nil
}

const moneyOID = 790

func (c *postgresCursor) columns() []string { return c.names }

func (c *postgresCursor) next(fields []tabular.Field) error {
	if !c.rows.NextRow() {
		if _, err := c.rows.Close(); err != nil {
			return fmt.Errorf("in mid-query: %w", err)
		}
		return io.EOF
	}
	for i, value := range c.rows.Values() {
		fields[i] = tabular.Field{Text: value, Kind: c.kinds[i]}
	}
	return nil
}

func (c *postgresCursor) close() { c.conn.Conn().Close() }
