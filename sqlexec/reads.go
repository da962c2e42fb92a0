package sqlexec

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
)

// These run after the pattern, so every function, operator and table is qualified.
const (
	lockedSQL = `SELECT relation FROM pg_catalog.pg_lock_status()
		WHERE pid OPERATOR(pg_catalog.=) %d AND relation OPERATOR(pg_catalog.>=) '%d' AND mode OPERATOR(pg_catalog.=) 'AccessShareLock'`
	// Planning alone fetches an index's first block, so only its scans count.
	scannedSQL = `SELECT oid FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.>=) '%d'
		AND (pg_catalog.pg_stat_get_xact_numscans(oid) OPERATOR(pg_catalog.>) 0
		     OR relkind OPERATOR(pg_catalog.<>) 'i' AND pg_catalog.pg_stat_get_xact_blocks_fetched(oid) OPERATOR(pg_catalog.>) 0)`
)

//go:embed sql/table_names.sql
var tableNamesSQL string

// reads collects the OIDs of relations that a transaction has used.
type reads []string

func (r *reads) add(values [][]byte) error {
	*r = append(*r, string(values[0]))
	return nil
}

// queueLocked finds views too, but nothing from a subtransaction that was rolled back.
func (r *reads) queueLocked(t *transaction) {
	t.sendOwn(fmt.Sprintf(lockedSQL, t.pid, firstUserOID), r.add)
}

// queueScanned finds tables and indexes, whatever became of the subtransaction.
func (r *reads) queueScanned(t *transaction) {
	t.sendOwn(fmt.Sprintf(scannedSQL, firstUserOID), r.add)
}

// onlyQueries reports statements that bring no code of their own, and so have no
// way to catch an error.
func onlyQueries(statements []script.Statement) bool {
	return !slices.ContainsFunc(statements, func(s script.Statement) bool { return s.Kind != script.Query })
}

// names returns the base schema's relations among r, sorted, with a partition
// counted as its whole table. No pattern's objects may be in the transaction.
func (r reads) names(t *transaction) ([]string, error) {
	if len(r) == 0 {
		return []string{}, nil
	}
	names, err := queryJSON[string](t.session, fmt.Sprintf(tableNamesSQL, strings.Join(r, ","), quoteText(t.role.schemas.Base)))
	slices.Sort(names)
	return append([]string{}, slices.Compact(names)...), err
}
