package bulk

import (
	"fmt"
	"slices"
	"strings"
)

// checkFamilies rejects rows whose parent is neither there nor coming with this
// write. One reject can orphan others, so it goes round until none is added.
func (w *writer) checkFamilies() {
	for before := int64(-1); before != w.rejected && w.err == nil; {
		before = w.rejected
		for _, t := range w.targets {
			for _, reference := range slices.Concat(t.Table.References, t.hierarchy()) {
				parent := w.targetOf(reference.Parent)
				if parent == nil || reference.Opaque {
					continue
				}
				if containsAll(t.written(), reference.Columns) && containsAll(parent.written(), reference.ParentColumns) {
					w.rejectOrphans(t, t.changes, reference)
				}
			}
			if t.Parent != "" && w.rejected == before {
				w.rejectCycles(t)
			}
		}
	}
}

func (w *writer) rejectOrphans(t *target, table string, r Reference) {
	absent := func(from string) string {
		return fmt.Sprintf(`NOT EXISTS (SELECT FROM %s AS p WHERE %s)`, from, equal("p", r.ParentColumns, "s", r.Columns))
	}
	candidates := fmt.Sprintf(`%s AS s WHERE %s AND %s`, w.accepted(table), complete("s", r.Columns), absent(r.Parent))
	reason := literal("is not in " + r.Parent[strings.LastIndex(r.Parent, ".")+1:])
	parent := w.targetOf(r.Parent)
	if parent == nil {
		w.reject(t, r.Columns, reason, "%s", candidates)
		return
	}
	orphans := candidates + " AND " + absent(w.accepted(parent.changes))
	if w.reject(t, r.Columns, reason, "%s", orphans) == 0 || parent != t {
		return
	}
	// Going round once for each generation would take quadratic time.
	waiting, _ := w.materialize("waiting", `SELECT * FROM %s`, candidates)
	w.walk(waiting, r.Columns, func() {
		w.reject(t, r.Columns, literal("is a record that was rejected"), `(WITH RECURSIVE lost AS (
				SELECT "#n", %[1]s FROM %[2]s AS s WHERE %[3]s
				UNION SELECT s."#n", %[4]s FROM lost JOIN %[2]s AS s ON %[5]s
			) SELECT s.* FROM %[2]s AS s JOIN lost USING ("#n")) AS s`, list("", r.ParentColumns), waiting,
			absent(w.accepted(t.changes)), list("s.", r.ParentColumns), equal("s", r.Columns, "lost", r.ParentColumns))
	})
}

// walk runs a recursive query over a table, each step of which goes by index.
func (w *writer) walk(table string, by []string, query func()) {
	w.exec(`CREATE INDEX ON %s (%s); ANALYZE %[1]s`, table, list("", by))
	w.with(query, withLoops)
}

// rejectCycles rejects rows from which no chain of parents leads to a root. A
// root has no parent, or is its own.
func (w *writer) rejectCycles(t *target) {
	key, parent := ident(t.Key[0]), ident(t.Parent)
	tree, _ := w.materialize("tree", `SELECT %[1]s AS key, %[2]s AS parent FROM %[3]s AS s
		UNION ALL SELECT %[1]s, %[2]s FROM %[4]s AS t WHERE NOT EXISTS (SELECT FROM %[3]s AS s WHERE s.%[1]s = t.%[1]s)`,
		key, parent, w.accepted(t.changes), t.Table.SQL)
	var rooted string
	w.walk(tree, []string{"parent"}, func() {
		rooted, _ = w.materialize("rooted", `WITH RECURSIVE rooted AS (
			SELECT key FROM %[1]s AS n WHERE parent = key OR NOT EXISTS (SELECT FROM %[1]s AS p WHERE p.key = n.parent)
			UNION SELECT n.key FROM rooted JOIN %[1]s AS n ON n.parent = rooted.key) TABLE rooted`, tree)
	})
	w.reject(t, []string{t.Parent}, literal("leads round in a circle"),
		`%s AS s WHERE NOT EXISTS (SELECT FROM %s AS r WHERE r.key = s.%s)`, w.accepted(t.changes), rooted, key)
}
