package bulk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// apply writes the changes of every record that stands, and counts them.
func (w *writer) apply() {
	for _, t := range w.targets {
		if w.err == nil && w.spool.Marks&spool.HasBlank != 0 {
			w.advanceSequences(t)
		}
		if j := t.journal; j != nil && !j.byContent && t.hadRows && containsAll(t.written(), j.columns) {
			// Entries for rows that someone else has deleted, and whose keys are coming back.
			w.exec(`DELETE FROM %s AS o USING %s AS s WHERE NOT s."#known" AND %s AND NOT EXISTS (SELECT FROM %s AS t WHERE %s)`,
				t.Journal, w.accepted(t.changes), equal("s", j.columns, "o", j.columns), t.Table.SQL, equal("t", j.columns, "o", j.columns))
		}
	}
	if w.err != nil {
		return
	}
	w.isolate(trial{
		last: w.spool.Records,
		run: func(condition string) {
			for _, t := range w.targets {
				w.byIndexIfFew(t, func() { w.applyTo(t, condition) })
			}
		},
		prepare: func() {
			for _, t := range w.targets {
				t.changes, _ = w.materialize("changes", `SELECT * FROM %s AS s`, t.changes)
				w.exec(`CREATE INDEX ON %s ("#n")`, t.changes)
				w.analyzeRows(t, t.changes)
			}
		},
		fail: func(number int64, fault *pgconn.PgError) {
			for _, t := range w.targets {
				w.reject(t, t.Table.blamed(fault), literal(fault.Message), `%s AS s WHERE "#n" = %d`, t.changes, number)
			}
		},
	})
	w.count()
}

// blamed names the columns that an error is about, as far as it says.
func (t *Table) blamed(fault *pgconn.PgError) []string {
	for _, unique := range t.Uniques {
		if unique.Name == fault.ConstraintName {
			return unique.Columns
		}
	}
	for _, check := range t.Checks {
		if check.Name == fault.ConstraintName {
			return check.Columns
		}
	}
	for _, reference := range t.References {
		if reference.Name == fault.ConstraintName {
			return reference.Columns
		}
	}
	return []string{fault.ColumnName}
}

// distinct is the accepted changes that meet a condition, with a shared row only once.
func (w *writer) distinct(t *target, condition string) string {
	if t.Shared {
		return fmt.Sprintf(`(SELECT * FROM (SELECT DISTINCT ON (%s) * FROM %s AS s WHERE %s ORDER BY %[1]s, "#n") AS s ORDER BY "#n")`,
			list("", t.Key), w.accepted(t.changes), condition)
	}
	return fmt.Sprintf(`(SELECT * FROM %s AS s WHERE %s)`, w.accepted(t.changes), condition)
}

// applyTo is one statement, so that foreign keys are checked after all of it.
// The insert waits for the update, which may free a unique value.
func (w *writer) applyTo(t *target, condition string) {
	guard := t.guardEdits(w.raise)
	update := w.updateSQL(t, condition, cmp.Or(guard, "1"))
	insert := w.insertSQL(t, condition)
	switch {
	case t.journal != nil:
		w.exec(`WITH updated AS (%s), inserted AS (%s RETURNING %s, %s AS "#guard")
			INSERT INTO %s (%[3]s, "#run") SELECT %[3]s, %[6]d FROM inserted`,
			update, insert, list("", t.journal.columns), cmp.Or(guard, "1"), t.Journal, w.plan.Run)
	case guard != "":
		w.exec(`WITH updated AS (%s), inserted AS (%s RETURNING %s) SELECT`, update, insert, guard)
	default:
		w.exec(`WITH updated AS (%s) %s`, update, insert)
	}
}

// mayUpdate reports that a staged row can meet one of the table's.
func (t *target) mayUpdate() bool { return t.Mode != Insert && !t.empty }

func (w *writer) updateSQL(t *target, condition, returning string) string {
	columns := t.updatable()
	if !t.mayUpdate() || len(columns) == 0 {
		return `SELECT WHERE false`
	}
	known := w.distinct(t, `"#known" AND `+condition)
	return fmt.Sprintf(`UPDATE %s AS t SET (%s) = ROW(%s) FROM %s AS s WHERE %s RETURNING %s`,
		t.Table.SQL, list("", columns), list("s.", columns), known, equal("s", t.Key, "t", t.Key), returning)
}

// insertSQL reads the rows of "updated", which makes it wait for them.
func (w *writer) insertSQL(t *target, condition string) string {
	condition = `NOT "#known" AND ` + condition
	if t.Shared {
		condition += fmt.Sprintf(` AND NOT EXISTS (SELECT FROM %s AS t WHERE %s)`, t.Table.SQL, equal("s", t.Key, "t", t.Key))
	}
	from := w.distinct(t, condition) + " AS s WHERE (SELECT count(*) FROM updated) >= 0"
	// Generated ids should follow the records' order, which a join loses.
	wasJoined := w.rejected > 0 || len(t.Lookups) > 0 || t.Shared || t.mayUpdate()
	if t.generates() && wasJoined {
		from += ` ORDER BY "#n"`
	}
	values := joined(t.written(), ", ", func(name string) string {
		if column := t.Table.Column(name); column.fillsBlank() {
			return "coalesce(s." + ident(name) + ", " + column.Default + ")"
		}
		return "s." + ident(name)
	})
	return fmt.Sprintf(`INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s`, t.Table.SQL, list("", t.written()), values,
		from)
}

func (t *target) generates() bool {
	return slices.ContainsFunc(t.Table.Columns, func(c Column) bool { return c.Sequence != "" && !slices.Contains(t.Columns, c.Name) })
}

func (w *writer) count() {
	var records []string
	var rowCount int64
	for _, t := range w.targets {
		counts := value[[]int64](&w.session, `SELECT ARRAY[count(*) FILTER (WHERE NOT "#known"), count(*) FILTER (WHERE "#known"),
			count(*) FILTER (WHERE NOT "#differs")] FROM %s AS s`, w.distinct(t, "true"))
		if w.err != nil {
			return
		}
		t.result.Inserted += counts[0]
		t.result.Updated = counts[1]
		t.result.Rewritten = counts[2]
		if t.result.Updated > t.result.Rewritten {
			w.byIndexIfFew(t, func() { w.recordUpdates(t) })
		}
		rowCount += counts[0] + counts[1]
		records = append(records, `SELECT "#n" FROM `+w.accepted(t.changes)+` AS s`)
	}
	if w.spool.Marks&spool.ManyRowed != 0 || slices.ContainsFunc(w.targets, func(t *target) bool { return t.Shared }) {
		rowCount = value[int64](&w.session, `SELECT count(*) FROM (SELECT DISTINCT * FROM (%s) AS s) AS s`,
			strings.Join(records, " UNION ALL "))
	}
	w.result.Applied += rowCount
}

// suppliedIDs are the columns whose values come in place of a sequence's.
func (t *target) suppliedIDs() (columns []*Column) {
	for _, name := range t.Columns {
		column := t.Table.Column(name)
		if column.Sequence != "" && slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, column.BaseType) {
			columns = append(columns, column)
		}
	}
	return columns
}

// advanceSequences moves each sequence past the ids that were supplied, even by
// rejected records: their corrections would overwrite a row that was given one.
func (w *writer) advanceSequences(t *target) {
	for _, column := range t.suppliedIDs() {
		w.exec(`SELECT setval(seqrelid, least(highest, seqmax)::bigint)
			FROM pg_sequence, (SELECT greatest((SELECT max(%[1]s) FROM %[2]s), (SELECT max(%[1]s) FROM %[3]s AS s))) AS used (highest)
			WHERE seqrelid = %[4]s::regclass AND seqincrement > 0 AND highest >= (SELECT last_value + is_called::integer FROM %[5]s)`,
			ident(column.Name), t.Table.SQL, cmp.Or(t.stage, t.Table.SQL), literal(column.Sequence), column.Sequence)
	}
}
