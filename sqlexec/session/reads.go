package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
)

// These run after the pattern, so every function, operator and table is
// qualified. The first has no join, which would cost more to plan than a small
// pattern does to run.
const (
	addressSQL = `SELECT pg_catalog.to_json(pg_catalog.pg_identify_object_as_address(
		'pg_catalog.pg_class'::pg_catalog.regclass, coalesce(pg_catalog.pg_partition_root(relation), relation), 0)) `
	lockedSQL = addressSQL + `FROM pg_catalog.pg_lock_status()
		WHERE pid OPERATOR(pg_catalog.=) %d AND relation OPERATOR(pg_catalog.>=) '%d' AND mode OPERATOR(pg_catalog.=) 'AccessShareLock'`
	// A scan by ctid is counted only as blocks, and an index-only scan only on its index.
	scannedSQL = addressSQL + `FROM (
		SELECT oid AS relation FROM pg_catalog.pg_class
		WHERE oid OPERATOR(pg_catalog.>=) '%d' AND 0 OPERATOR(pg_catalog.<)
		      greatest(pg_catalog.pg_stat_get_xact_numscans(oid), pg_catalog.pg_stat_get_xact_blocks_fetched(oid))
		UNION ALL
		SELECT indrelid FROM pg_catalog.pg_index WHERE pg_catalog.pg_stat_get_xact_numscans(indexrelid) OPERATOR(pg_catalog.>) 0) AS
		scanned`
)

// Reads collects the relations that a transaction has used. A partition
// counts as its whole table.
type Reads []objectAddress

type objectAddress struct {
	Type string `json:"type"`
	// Names are the schema and the name, or none for an object since dropped.
	Names []string `json:"object_names"`
}

func (r *Reads) add(values [][]byte) error {
	var address objectAddress
	err := json.Unmarshal(values[0], &address)
	if len(address.Names) == 2 {
		*r = append(*r, address)
	}
	return err
}

// QueueLocked finds views too, but nothing from a subtransaction that was rolled back.
func (r *Reads) QueueLocked(t *Transaction) {
	t.SendOwn(fmt.Sprintf(lockedSQL, t.pid, firstUserOID), r.add)
}

// QueueScanned finds no views, but tables whatever became of the subtransaction.
func (r *Reads) QueueScanned(t *Transaction) {
	t.SendOwn(fmt.Sprintf(scannedSQL, firstUserOID), r.add)
}

// OnlyQueries reports statements that bring no code of their own, and so have no
// way to catch an error.
func OnlyQueries(statements []script.Statement) bool {
	return !slices.ContainsFunc(statements, func(s script.Statement) bool { return s.Kind != script.Query })
}

// In returns the sorted names of the tables and views in a schema. It is never nil.
func (r Reads) In(schema string) []string {
	names := []string{}
	for _, address := range r {
		if address.Names[0] == schema && (strings.HasSuffix(address.Type, "table") || strings.HasSuffix(address.Type, "view")) {
			names = append(names, address.Names[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
