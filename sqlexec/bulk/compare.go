package bulk

import (
	"fmt"
	"slices"
	"strings"
)

// compare sets a target's changes: the staged rows that are new or differ from
// the table's, with these columns added:
//
//	"#known"    the table has the key
//	"#differs"  something is to change, and not only to be written again
//	"#before"   the image of the table's row, if anyone will want it
//	"#prior"    the run that the journal has for the key
//
// It compares with the rows themselves, so one that was changed by hand is put right.
func (w *writer) compare(t *target) {
	if t.Mode == Insert || t.empty {
		t.changedRows, t.changes = t.stagedRows,
			`(SELECT *, false AS "#known", true AS "#differs", NULL::jsonb AS "#before", NULL::bigint AS "#prior" FROM `+t.stage+` AS s)`
	} else {
		w.findChanges(t)
	}
	if t.Mode == Update {
		w.reject(t, t.Key, literal("is not in "+t.Table.Name), `%s AS s WHERE NOT "#known"`, w.accepted(t.changes))
	}
	for _, column := range t.Table.Columns {
		if t.Table.Needs(&column) && !slices.Contains(t.written(), column.Name) {
			w.reject(t, []string{column.Name}, literal("is required in a new row"), `%s AS s WHERE NOT "#known"`, w.accepted(t.changes))
		}
	}
}

// updatable lists the columns that an update sets.
func (t *target) updatable() []string {
	return slices.DeleteFunc(t.written(), func(name string) bool { return slices.Contains(t.Key, name) || t.Table.Column(name).Always })
}

// differ compares a value with that of the row t. Types without a known equality go by their text.
func (c *Column) differ(value string) string {
	if c.Parsed && c.Collation == "" {
		return value + " IS DISTINCT FROM t." + ident(c.Name)
	}
	return value + `::text COLLATE "C" IS DISTINCT FROM t.` + ident(c.Name) + "::text"
}

// findChanges joins the stage to the table, and stores the rows that are to be written.
func (w *writer) findChanges(t *target) {
	w.requireUniqueKey(t)
	sameKey := equal("s", t.Key, "t", t.Key)
	match := t.Table.SQL + " AS t ON " + sameKey
	var settings []setting
	if w.probes(t) {
		match = fmt.Sprintf(`LATERAL (SELECT ctid, * FROM %s AS t WHERE %s OFFSET 0) AS t ON true`, t.Table.SQL, sameKey)
		settings = []setting{{"enable_seqscan", "off"}, {"enable_bitmapscan", "off"}}
	}
	changed := w.changedRows(t, match)
	if t.journal == nil {
		changed = `SELECT *, NULL::bigint AS "#prior" FROM (` + changed + `) AS s`
	}
	w.with(func() { t.changes, t.changedRows = w.materialize("changed", "%s", changed) }, settings...)
	w.analyzeRows(t, t.changes)
	if t.journal != nil {
		// In a step of its own, so that this join is planned for the few rows that changed.
		w.byIndexIfFew(t, func() {
			t.changes, _ = w.materialize("changes", `SELECT s.*, o."#run" AS "#prior" FROM %s AS s LEFT JOIN %s AS o ON %s`,
				t.changes, t.Journal, equal("s", t.Key, "o", t.Key))
		})
		w.analyzeRows(t, t.changes)
	}
	w.guardKnownRows(t)
}

// requireUniqueKey looks at the rows where no index vouches for the key.
func (w *writer) requireUniqueKey(t *target) {
	if t.Table.IsUnique(t.Key) {
		return
	}
	repeated := value[bool](&w.session, `SELECT true FROM %s AS t WHERE %s GROUP BY %s HAVING count(*) > 1 LIMIT 1`,
		t.Table.SQL, complete("t", t.Key), list("", t.Key))
	if repeated {
		w.err = refusal("%s has several rows with one value of the key (%s), so a record could mean any of them",
			t.Table.Name, strings.Join(t.Key, ", "))
	}
}

// incoming is the value that a column is to have. Where a blank cannot mean null, it keeps that of the row t.
func (t *target) incoming(name string) string {
	if t.Mode == Agree || t.Table.Column(name).fillsBlank() {
		return fmt.Sprintf("coalesce(s.%s, t.%[1]s)", ident(name))
	}
	return "s." + ident(name)
}

// changedRows is the query for a target's changes, without "#prior". match joins the table's row t.
func (w *writer) changedRows(t *target, match string) string {
	differences := each(t.updatable(), func(name string) string { return t.Table.Column(name).differ(t.incoming(name)) })
	differs := "(" + strings.Join(append(differences, "t.ctid IS NULL"), " OR ") + ")"
	before := "NULL::jsonb"
	if t.journal != nil || w.plan.Preview {
		before = fmt.Sprintf("CASE WHEN t.ctid IS NOT NULL AND (%s OR %t) THEN %s END", differs, t.Adopt, t.Table.image("t"))
	}
	wanted := differs
	if t.Rewrite {
		wanted = "true"
	} else if t.Adopt {
		// A row that is not in the journal is adopted, even if nothing in it differs.
		wanted += fmt.Sprintf(" OR ROW(%s) IN (SELECT %s FROM %s AS staged EXCEPT SELECT %[2]s FROM %[4]s)",
			list("s.", t.Key), list("", t.Key), t.stage, t.Journal)
	}
	values := joined(t.written(), ", ", func(name string) string { return t.incoming(name) + " AS " + ident(name) })
	return fmt.Sprintf(`SELECT s."#n", %s, t.ctid IS NOT NULL AS "#known", %s AS "#differs", %s AS "#before"
		FROM %s AS s LEFT JOIN %s WHERE %s`, values, differs, before, w.accepted(t.stage), match, wanted)
}

// guardKnownRows rejects the changes that the writer has no right to make.
func (w *writer) guardKnownRows(t *target) {
	switch {
	case t.journal == nil || t.Mode == Agree:
	case t.Adopt:
		for _, name := range t.Others {
			if other := readJournal(&w.session, name, t.Table); other != nil {
				w.reject(t, t.Key, literal("is the key of a row that another feed wrote"),
					`%s AS s WHERE "#prior" IS NULL AND EXISTS (SELECT FROM %s WHERE %s)`,
					w.accepted(t.changes), other.pairs(), equal("s", t.Key, "t", t.Key))
			}
		}
		w.exec(`UPDATE %s SET "#differs" = true WHERE "#prior" IS NULL AND NOT "#differs"`, t.changes)
	default:
		if t.Rewrite {
			w.exec(`DELETE FROM %s WHERE "#prior" IS NULL AND NOT "#differs"`, t.changes)
		}
		w.reject(t, t.Key, literal("is the key of a row that this feed did not write (see adopt)"),
			`%s AS s WHERE "#known" AND "#prior" IS NULL`, w.accepted(t.changes))
	}
}
