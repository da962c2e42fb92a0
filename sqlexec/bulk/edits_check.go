package bulk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/edits"
)

// maxListedDoubts bounds the records that are picked out of a stage by number. With more, all are checked.
const maxListedDoubts = 250_000

// checkedEdit is an edit that a write has checked. Its place among them is its number in the findings.
type checkedEdit struct {
	edits.Edit
	table *Table
}

// checkEdits rejects the staged records that break a rejecting edit, and notes those that break a warning one.
func (w *writer) checkEdits(t *target) {
	for _, l := range t.Lookups {
		if len(l.Table.Edits) == 0 {
			continue
		}
		w.findBreaches(l.Table, l.Table.Edits, fmt.Sprintf(`(SELECT s."#n", %s AS "#key", l.* FROM %s AS s JOIN %s AS l ON l.%s = s.%s)`,
			t.keyText(), w.accepted(t.stage), l.Table.SQL, ident(l.ID), ident(l.Column)))
	}
	foreseen := t.Table.Edits
	if t.Table.Triggers {
		// A trigger may yet mend the row, so these wait for [target.guardEdits].
		foreseen = slices.DeleteFunc(slices.Clone(foreseen), func(e edits.Edit) bool { return e.Severity == edits.Reject })
	}
	if len(foreseen) == 0 || w.err != nil {
		return
	}
	staged := w.accepted(t.stage)
	if screen := w.screen; screen.covers(t.index) && screen.doubts <= maxListedDoubts {
		if screen.doubts == 0 {
			return
		}
		staged = fmt.Sprintf(`(SELECT * FROM %s AS s WHERE "#n" = ANY (%s))`, staged, numbers(screen.doubted()))
	}
	w.findBreaches(t.Table, foreseen, t.asWritten(staged, t.Table.columnsIn(checksOf(foreseen)...)))
}

// asWritten is a query for some columns of the staged rows, as they would be in the table once written.
func (t *target) asWritten(staged string, wanted []string) string {
	updates := t.mayUpdate()
	inputs := slices.Clone(wanted)
	computed := []string{"*"}
	for _, generated := range t.Table.Generated {
		if slices.Contains(wanted, generated.Column) {
			inputs = append(inputs, t.Table.columnsIn(generated.Expression)...)
			column := t.Table.Column(generated.Column)
			computed = append(computed, fmt.Sprintf("(%s)::%s AS %s", generated.Expression, column.BaseType, ident(column.Name)))
		}
	}
	selected := []string{`s."#n"`, t.keyText() + ` AS "#key"`}
	for _, column := range t.Table.Columns {
		if slices.Contains(inputs, column.Name) && !column.Computed {
			selected = append(selected, t.valueAsWritten(&column, updates)+" AS "+ident(column.Name))
		}
	}
	from := staged + " AS s"
	if updates {
		from += fmt.Sprintf(" LEFT JOIN %s AS t ON %s", t.Table.SQL, equal("s", t.Key, "t", t.Key))
	}
	return fmt.Sprintf(`(SELECT %s FROM (SELECT %s FROM %s) AS s)`, strings.Join(computed, ", "), strings.Join(selected, ", "), from)
}

// valueAsWritten is the value that a column gets from the staged row s and, in an update, from the table's row t.
func (t *target) valueAsWritten(c *Column, updates bool) string {
	given, known := "s."+ident(c.Name), "t."+ident(c.Name)
	fallback := "(" + cmp.Or(c.Default, "NULL") + ")::" + c.BaseType
	if updates {
		fallback = fmt.Sprintf("CASE WHEN t.ctid IS NULL THEN %s ELSE %s END", fallback, known)
	}
	switch {
	case !slices.Contains(t.written(), c.Name):
		return fallback
	case c.fillsBlank():
		return "coalesce(" + given + ", " + fallback + ")"
	case t.Mode == Agree && updates:
		return "coalesce(" + given + ", " + known + ")"
	}
	return given
}

func (w *writer) openFindings() {
	if w.findings == "" {
		w.findings = temporary("findings")
		w.exec(`CREATE TABLE %s ("#n" bigint, key text, edit integer, failure text) ON COMMIT DROP`, w.findings)
	}
}

// addScreenedWarnings adds what the screen found to the findings. A record that has also had the full check is there already.
func (w *writer) addScreenedWarnings() {
	if w.err != nil || w.screen == nil || len(w.screen.warned) == 0 {
		return
	}

	var records, editNumbers []int64
	var keys []string
	for _, seen := range w.screen.warned {
		for _, edit := range seen.warnings {
			if !slices.Contains(w.edits, edit) {
				w.edits = append(w.edits, edit)
			}
			records, keys = append(records, seen.record), append(keys, seen.key)
			editNumbers = append(editNumbers, int64(slices.Index(w.edits, edit)))
		}
	}
	w.openFindings()
	w.exec(`INSERT INTO %s ("#n", key, edit) SELECT * FROM unnest(%s, ARRAY[%s], %s)
		EXCEPT SELECT "#n", key, edit FROM %[1]s`, w.findings, numbers(records), joined(keys, ",", literal), numbers(editNumbers))
}

// findBreaches checks rows, each of which has a table's columns after its record's "#n" and "#key".
func (w *writer) findBreaches(table *Table, checked []edits.Edit, rows string) {
	w.openFindings()
	first := len(w.edits)
	for _, edit := range checked {
		w.edits = append(w.edits, checkedEdit{edit, table})
	}
	// OFFSET keeps an edit from being tried on rows that are not asked for.
	note := func(some []edits.Edit, number int, condition string) {
		w.exec(`INSERT INTO %s SELECT "#n", "#key", %s FROM (SELECT * FROM %s AS s WHERE %s OFFSET 0) AS s WHERE %s`,
			w.findings, eachBroken(some, number), rows, condition, anyBroken(some))
	}
	if w.try(true, func() { note(checked, first, "true") }) != nil {
		// A record on which an edit fails has not passed it.
		rows, _ = w.materialize("rows", `SELECT * FROM %s AS s`, rows)
		w.exec(`CREATE INDEX ON %s ("#n")`, rows)
		for i := range checked {
			w.isolate(trial{
				last:    w.spool.Records,
				run:     func(condition string) { note(checked[i:i+1], first+i, condition) },
				prepare: func() {},
				fail: func(number int64, fault *pgconn.PgError) {
					w.exec(`INSERT INTO %s SELECT "#n", "#key", %d, %s FROM %s WHERE "#n" = %d`, w.findings, first+i,
						literal(fault.Message), rows, number)
				},
			})
		}
	}
	w.rejectBreaches(first)
}

// rejectBreaches rejects each record for the first rejecting edit that it breaks, of those from a number on.
func (w *writer) rejectBreaches(first int) {
	for _, number := range value[[]int](&w.session, `SELECT ARRAY(SELECT DISTINCT edit FROM %s WHERE edit >= %d ORDER BY 1)`, w.findings,
		first) {
		edit := w.edits[number]
		if edit.Severity != edits.Reject {
			continue
		}
		w.addRejects(`SELECT "#n", key, %s, concat_ws(': it cannot be checked: ', %s, failure) FROM %s WHERE edit = %d`,
			literal(strings.Join(edit.table.columnsIn(edit.Check), ", ")), literal(edit.String()), w.findings, number)
	}
}

// guardEdits is an expression for the RETURNING of the row t, which calls raise if the
// table's triggers have left it breaking a rejecting edit. It is empty where none is needed.
func (t *target) guardEdits(raise string) string {
	rejecting := edits.Table{Edits: t.Table.Edits}.Rejecting()
	if !t.Table.Triggers || len(rejecting) == 0 {
		return ""
	}
	reasons := joined(rejecting, ", ", func(e edits.Edit) string { return literal(e.String()) })
	return fmt.Sprintf(`(SELECT %s((ARRAY[%s])[%s]) FROM (SELECT t.*) AS s)`, raise, reasons, edits.FirstBrokenSQL(rejecting))
}

// withRaise runs steps while there is a function that fails with its argument, if any target needs it.
func (w *writer) withRaise(steps func()) {
	if !slices.ContainsFunc(w.targets, func(t *target) bool { return t.Table.Triggers && len(t.Table.Edits) > 0 }) {
		steps()
		return
	}
	w.raise = temporary("raise")
	w.exec(`CREATE FUNCTION %s(text) RETURNS boolean LANGUAGE plpgsql STRICT AS 'BEGIN RAISE check_violation USING MESSAGE = $1; END'`,
		w.raise)
	steps()
	w.exec(`DROP FUNCTION %s`, w.raise)
}
