package source

import (
	"context"
	"strings"
)

// Reach connects to a database as a feed would, and reads none of its tables.
func Reach(ctx context.Context, url string) error {
	query := Query{URL: url, SQL: "SELECT 1 AS one"}
	if strings.HasPrefix(url, "oracle:") {
		query.SQL += " FROM dual"
	}
	defer query.Close()
	_, err := query.Open(ctx, nil)
	return err
}
