package survey

import (
	_ "embed"
	"fmt"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Location is a row's place, which holds while its table is locked and the snapshot lasts.
type Location struct {
	// ID is the value of [RecordIDSQL].
	ID   string `json:"id"`
	CTID string `json:"ctid"`
	// Partition is empty for a record in the table itself.
	Partition string `json:"partition"`
}

// RecordIDSQL tells apart the records of all tables and partitions.
const RecordIDSQL = "(tableoid::pg_catalog.text OPERATOR(pg_catalog.||) ctid::pg_catalog.text)"

// RecordJSON is an expression for the [Location] of a record of the table source.
func RecordJSON(source string) string {
	return fmt.Sprintf(`json_build_object('id', %s, 'ctid', ctid, 'partition',
		(SELECT relname FROM pg_class WHERE oid = nullif(selected.tableoid, %s::regclass)))`, RecordIDSQL, sqltext.Text(source))
}
