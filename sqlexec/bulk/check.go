package bulk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// These checks reject by set what would otherwise have to be found by trial.
// One that cannot be made from the staged columns alone is left to the trial.

func (w *writer) checkRows(t *target) {
	written := t.written()
	for _, name := range t.Key {
		// A key that the table generates may be blank, unless rows are to be found by it.
		generated := t.Table.Column(name).fillsBlank() && t.Mode != Update && t.journal == nil
		if (t.Mode != Insert || t.journal != nil) && !generated && w.mayLackKey(t) {
			w.reject(t, []string{name}, literal("is blank, and is part of the key"), `%s AS s WHERE s.%s IS NULL`, w.accepted(t.stage),
				ident(name))
		}
	}
	if !t.Table.Triggers {
		for _, check := range t.Table.Checks {
			if containsAll(written, check.Columns) {
				w.checkIfPossible(func() {
					w.reject(t, check.Columns, literal("fails the check "+check.Name), `%s AS s WHERE NOT (%s)`, w.accepted(t.stage),
						check.Expression)
				})
			}
		}
		for _, reference := range t.Table.References {
			looked := slices.ContainsFunc(t.Lookups, func(l Lookup) bool {
				return l.Table.SQL == reference.Parent && l.Column == reference.Columns[0]
			})
			if !looked && !reference.Opaque && containsAll(written, reference.Columns) && w.targetOf(reference.Parent) == nil {
				w.checkIfPossible(func() { w.rejectOrphans(t, t.stage, reference) })
			}
		}
	}
	if t.Mode == Agree {
		w.rejectConflicts(t)
	}
	if len(t.Key) > 0 && w.err == nil {
		w.checkKey(t)
	}
}

// checkKey rejects repeated keys. If equal keys are always spelled alike, only those
// that [Input] marked as possible repeats need be compared.
func (w *writer) checkKey(t *target) {
	from := w.accepted(t.stage)
	exact := !slices.ContainsFunc(t.Key, func(name string) bool {
		return !slices.Contains(t.Columns, name) || !t.Table.Column(name).exact()
	})
	suspects := w.spool.Repeats
	if exact && len(suspects) == 0 {
		return
	}
	if exact && len(suspects) <= spool.MaxRepeats {
		keys, _ := w.materialize("suspects", `SELECT %s FROM %s AS s WHERE "#n" = ANY (%s)`, list("", t.Key), t.stage, numbers(suspects))
		w.exec(`ANALYZE %s`, keys)
		from, _ = w.materialize("suspected", `SELECT * FROM %s AS s WHERE (%s) IN (TABLE %s)`, from, list("", t.Key), keys)
	}
	w.rejectRepeats(t, from, Unique{Columns: t.Key, Parts: each(t.Key, ident)})
}

// mayLackKey is false if [Input] saw that every row has its key, which spares a scan.
// It cannot see a key that a lookup gives, or that only Postgres can read.
func (w *writer) mayLackKey(t *target) bool {
	return w.err == nil && (w.spool.Marks&spool.BlankKey != 0 || !containsAll(t.Columns, t.Key) ||
		slices.ContainsFunc(t.Key, func(name string) bool { return !t.Table.Column(name).Parsed }))
}

// rejectConflicts rejects values that differ from the known ones. A blank then
// takes the first value that its key is given, so that it conflicts with none.
func (w *writer) rejectConflicts(t *target) {
	for _, name := range t.updatable() {
		w.reject(t, []string{name}, literal("conflicts with what "+t.Table.Name+" has for this key"),
			`%s AS s JOIN %s AS t ON %s WHERE num_nulls(s.%s, t.%[4]s) = 0 AND %s`,
			w.accepted(t.stage), t.Table.SQL, equal("s", t.Key, "t", t.Key), ident(name), t.Table.Column(name).differ("s."+ident(name)))
	}
	for _, name := range t.updatable() {
		w.exec(`UPDATE %s AS s SET %s = first.%[2]s FROM (SELECT DISTINCT ON (%s) %[3]s, %[2]s FROM %[4]s AS s WHERE %[2]s IS NOT NULL
			ORDER BY %[3]s, "#n") AS first
			WHERE s.%[2]s IS NULL AND %[5]s`, t.stage, ident(name), list("", t.Key), w.accepted(t.stage), equal("s", t.Key, "first", t.Key))
	}
}

// checkIfPossible runs a check by set. If that fails on some value, or on a table that the worker may
// not read, the records are left for Postgres to refuse. The savepoint is kept only if something was rejected.
func (w *writer) checkIfPossible(check func()) {
	before := w.rejected
	w.exec(`SAVEPOINT caution`)
	check()
	if rowFault(w.err) != nil || hasCode(w.err, insufficientPrivilege) {
		w.err, w.rejected = nil, before
	}
	if w.rejected == before {
		w.exec(`ROLLBACK TO caution`)
	}
	w.exec(`RELEASE caution`)
}

func (w *writer) targetOf(table string) *target {
	if i := slices.IndexFunc(w.targets, func(t *target) bool { return t.Table.SQL == table }); i >= 0 {
		return w.targets[i]
	}
	return nil
}

// keyed is the rows of from that an index holds, with its parts added under the names returned.
func (u *Unique) keyed(from string) (query string, parts []string) {
	var selected []string
	for i, part := range u.Parts {
		parts = append(parts, fmt.Sprint("#part", i))
		if u.NullsEqual {
			part = "ARRAY[" + part + "]" // Arrays take nulls as equal, and can still be hashed.
		}
		selected = append(selected, part+" AS "+ident(parts[i]))
	}
	return fmt.Sprintf(`(SELECT *, %s FROM %s AS s WHERE %s)`, strings.Join(selected, ", "), from, cmp.Or(u.Where, "true")), parts
}

// rejectRepeats keeps the first of the rows that agree in a unique key.
func (w *writer) rejectRepeats(t *target, from string, unique Unique) {
	keyed, parts := unique.keyed(from)
	repeated, count := w.materialize("repeated", `SELECT %s FROM %s AS s WHERE %s GROUP BY %[1]s HAVING count(*) > 1`,
		list("", parts), keyed, complete("s", parts))
	if count == 0 {
		return
	}
	reason, offends := "repeats the key of an earlier record", `row_number() OVER same > 1`
	if t.Shared {
		row := "ROW(" + list("s.", t.written()) + ")::text"
		reason, offends = "has the key of an earlier record, and other values for "+t.Table.Name, row+" <> first_value("+row+") OVER same"
	}
	w.reject(t, unique.Columns, literal(reason), `(SELECT s.*, %s AS "#offends" FROM %s AS s JOIN %s AS k ON %s
		WINDOW same AS (PARTITION BY %s ORDER BY s."#n")) AS s WHERE "#offends"`, offends, keyed, repeated, equal("s", parts, "k", parts),
		list("s.", parts))
}

func (w *writer) checkUniques(t *target) {
	for _, unique := range t.Table.Uniques {
		isKey := unique.Plain && len(unique.Columns) == len(t.Key) && containsAll(t.Key, unique.Columns)
		if !containsAll(t.written(), unique.Columns) || isKey && t.Mode != Insert || !isKey && t.Table.Triggers {
			continue
		}
		w.checkIfPossible(func() {
			if !t.empty {
				w.rejectTaken(t, unique)
			}
			if !isKey {
				w.rejectRepeats(t, w.accepted(t.changes), unique)
			}
		})
	}
}

// rejectTaken rejects rows whose unique value is that of a row which stays as it is.
func (w *writer) rejectTaken(t *target, unique Unique) {
	incoming, parts := unique.keyed(w.accepted(t.changes))
	existing, _ := unique.keyed(t.Table.SQL)
	stays := "true"
	if t.Mode != Insert {
		stays = fmt.Sprintf(`NOT EXISTS (SELECT FROM %s AS c WHERE %s)`, w.accepted(t.changes), equal("c", t.Key, "t", t.Key))
	}
	w.reject(t, unique.Columns, literal("is a duplicate: "+t.Table.Name+" has this key already"),
		`%s AS s WHERE EXISTS (SELECT FROM %s AS t WHERE %s AND %s)`, incoming, existing, equal("s", parts, "t", parts), stays)
}
