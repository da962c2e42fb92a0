package records

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Deletion is what a delete did, or would do.
type Deletion struct {
	Rows int64
	// Cascades are the other tables whose foreign keys delete or change rows along with these.
	Cascades []string
}

// Delete removes the selected rows, in conn's transaction. A dry run only counts them.
func Delete(ctx context.Context, conn *pgx.Conn, selection Selection, dryRun bool) (Deletion, error) {
	tables, err := readCatalog(ctx, conn, selection.Schema, "")
	if err != nil {
		return Deletion{}, err
	}
	query, err := selection.compile(tables)
	if err != nil {
		return Deletion{}, err
	}
	if query.table.View {
		return Deletion{}, invalid("%s is not a table that holds its own rows, so it can only be read", selection.Table)
	}
	verb := "DELETE"
	if dryRun {
		verb = "SELECT"
	}
	tag, err := conn.PgConn().ExecParams(ctx, verb+" FROM "+query.from+" WHERE "+query.where, query.terms, nil, nil, nil).Close()
	return Deletion{Rows: tag.RowsAffected(), Cascades: tables.cascades(selection.Table)}, explain(err)
}

func (c catalog) cascades(from string) []string {
	reached := []string{from}
	for i := 0; i < len(reached); i++ {
		for _, child := range c.tables {
			follows := slices.ContainsFunc(child.References, func(r reference) bool { return r.Cascades && r.Table == reached[i] })
			if follows && !child.Partition && !slices.Contains(reached, child.Name) {
				reached = append(reached, child.Name)
			}
		}
	}
	return reached[1:]
}
