package source

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"

	goora "github.com/sijms/go-ora/v2"
)

var oracle = &dialect{
	quote:  quoter(`"`, `"`),
	tokens: tokenPattern(plainLiteral, quotedName, `(?P<marker>:\d+)`),
	bind:   bindOracle,
	open:   openOracle,
}

// bindOracle names the format of a date, which would otherwise be the session's.
func bindOracle(number int, value argument) (string, any) {
	marker := fmt.Sprint(":", number)
	switch value.kind {
	case dateArgument:
		marker = "TO_DATE(" + marker + ", 'YYYY-MM-DD')"
	case timestampArgument:
		marker = "TO_TIMESTAMP(" + marker + ", 'YYYY-MM-DD HH24:MI:SS.FF')"
	}
	return marker, value.native()
}

func openOracle(ctx context.Context, address *url.URL, query statement) (cursor, error) {
	ctx, c := connect(ctx, goora.NewConnector(address.String()))
	err := c.begin(ctx, sql.LevelDefault, "SET TRANSACTION READ ONLY")
	if err == nil {
		err = c.start(ctx, query, newOracleCell)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// newOracleCell allows for the driver, which calls a VARCHAR2 an NCHAR.
func newOracleCell(typeName string) cell {
	if typeName == "NCHAR" {
		typeName = "VARCHAR2"
	}
	return newCell(typeName)
}
