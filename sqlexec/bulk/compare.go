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
func (w *Written) compare(t *target) {
	if t.Mode == Insert || t.empty {
		t.changedRows, t.changes = t.stagedRows, `(SELECT *, false AS "#known", true AS "#differs", NULL::jsonb AS "#before", NULL::bigint AS "#prior" FROM `+t.stage+` AS s)`
	} else {
		w.findChanges(t)
	}
	if t.Mode == Update {
		w.refuse(t, t.Key, literal("is not in "+t.Table.Name), `%s AS s WHERE NOT "#known"`, w.standing(t.changes))
	}
	for _, column := range t.Table.Columns {
		if t.Table.Needs(&column) && !slices.Contains(t.written(), column.Name) {
			w.refuse(t, []string{column.Name}, literal("is required in a new row"), `%s AS s WHERE NOT "#known"`, w.standing(t.changes))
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

func (w *Written) findChanges(t *target) {
	if !t.Table.IsUnique(t.Key) && value[bool](&w.session, `SELECT true FROM %s AS t WHERE %s GROUP BY %s HAVING count(*) > 1 LIMIT 1`,
		t.Table.SQL, complete("t", t.Key), list("", t.Key)) {
		w.err = refusal("%s has several rows with one value of the key (%s), so a record could mean any of them", t.Table.Name, strings.Join(t.Key, ", "))
	}
	incoming := func(name string) string {
		if t.Mode == Agree || t.Table.Column(name).fillsBlank() {
			return fmt.Sprintf("coalesce(s.%s, t.%[1]s)", ident(name))
		}
		return "s." + ident(name)
	}
	differences := each(t.updatable(), func(name string) string { return t.Table.Column(name).differ(incoming(name)) })
	differs := "(" + strings.Join(append(differences, "t.ctid IS NULL"), " OR ") + ")"
	before, wanted := "NULL::jsonb", differs
	if t.journal != nil || w.plan.Preview {
		before = fmt.Sprintf("CASE WHEN t.ctid IS NOT NULL AND (%s OR %t) THEN %s END", differs, t.Adopt, t.Table.image("t"))
	}
	if t.Rewrite {
		wanted = "true"
	} else if t.Adopt {
		wanted += fmt.Sprintf(" OR ROW(%s) IN (SELECT %s FROM %s AS staged EXCEPT SELECT %[2]s FROM %[4]s)", list("s.", t.Key), list("", t.Key), t.stage, t.Journal)
	}
	match, probes := t.Table.SQL+" AS t ON "+equal("s", t.Key, "t", t.Key), w.probes(t)
	if probes {
		match = fmt.Sprintf(`LATERAL (SELECT ctid, * FROM %s AS t WHERE %s OFFSET 0) AS t ON true`, t.Table.SQL, equal("s", t.Key, "t", t.Key))
	}
	changed := fmt.Sprintf(`SELECT s."#n", %s, t.ctid IS NOT NULL AS "#known", %s AS "#differs", %s AS "#before"
		FROM %s AS s LEFT JOIN %s WHERE %s`, joined(t.written(), ", ", func(name string) string { return incoming(name) + " AS " + ident(name) }),
		differs, before, w.standing(t.stage), match, wanted)
	if t.journal == nil {
		changed = `SELECT *, NULL::bigint AS "#prior" FROM (` + changed + `) AS s`
	}
	if find := func() { t.changes, t.changedRows = w.materialize("changed", "%s", changed) }; probes {
		w.with(find, setting{"enable_seqscan", "off"}, setting{"enable_bitmapscan", "off"})
	} else {
		find()
	}
	w.analyzeRows(t, t.changes)
	if t.journal != nil {
		// In a step of its own, so that this join is planned for the few rows that changed.
		w.sparingly(t, func() {
			t.changes, _ = w.materialize("changes", `SELECT s.*, o."#run" AS "#prior" FROM %s AS s LEFT JOIN %s AS o ON %s`, t.changes, t.Journal, equal("s", t.Key, "o", t.Key))
		})
		w.analyzeRows(t, t.changes)
	}
	w.guardKnownRows(t)
}

// guardKnownRows rejects the changes that the writer has no right to make.
func (w *Written) guardKnownRows(t *target) {
	switch {
	case t.journal == nil || t.Mode == Agree:
	case t.Adopt:
		for _, name := range t.Others {
			if other := readJournal(&w.session, name, t.Table); other != nil {
				w.refuse(t, t.Key, literal("is the key of a row that another feed wrote"), `%s AS s WHERE "#prior" IS NULL AND EXISTS (SELECT FROM %s WHERE %s)`,
					w.standing(t.changes), other.pairs(), equal("s", t.Key, "t", t.Key))
			}
		}
		w.exec(`UPDATE %s SET "#differs" = true WHERE "#prior" IS NULL AND NOT "#differs"`, t.changes)
	default:
		if t.Rewrite {
			w.exec(`DELETE FROM %s WHERE "#prior" IS NULL AND NOT "#differs"`, t.changes)
		}
		w.refuse(t, t.Key, literal("is the key of a row that this feed did not write (see adopt)"), `%s AS s WHERE "#known" AND "#prior" IS NULL`, w.standing(t.changes))
	}
}
