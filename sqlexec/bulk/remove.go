package bulk

import (
	"fmt"
	"slices"
)

// removal is the outcome of [journal.remove].
type removal struct {
	// gone is a table of the deleted rows, each with the run that had written it as "#prior".
	gone              string
	deleted, retained int64
}

// remove deletes the writer's rows that meet a condition on o and t, and their
// entries. A row that another refers to stays: deleting it would fail, or
// would cascade to rows that are not the writer's.
func (j *journal) remove(s *session, referrers []Reference, condition string) (r removal) {
	var leaving int64
	r.gone, leaving = s.materialize("gone",
		`SELECT t.tableoid AS "#table", t.ctid AS "#row", o.ctid AS "#entry", o."#run" AS "#prior", %s FROM %s WHERE %s`,
		list("t.", j.table.ColumnNames()), j.pairs(), condition)
	if leaving == 0 {
		return r
	}
	for _, referrer := range referrers {
		if referrer.ChildHidden && referrer.Cascades && s.err == nil {
			s.err = refusal("row-level security hides which rows of %s would be changed along with those deleted from %s",
				referrer.Child, j.table.Name)
		}
	}
	s.analyze(r.gone, j.table, "#row")
	for again := true; again; {
		again = false
		for _, referrer := range referrers {
			stays, own := "true", referrer.Child == referrer.Parent
			if own {
				stays = fmt.Sprintf(`NOT EXISTS (SELECT FROM %s AS g WHERE (g."#table", g."#row") = (c.tableoid, c.ctid))`, r.gone)
			}
			kept := s.exec(`DELETE FROM %s AS t WHERE EXISTS (SELECT FROM %s AS c WHERE %s AND %s)`,
				r.gone, referrer.Child, referrer.joins("c", "t"), stays)
			r.retained, again = r.retained+kept, again || own && kept > 0
		}
	}
	r.deleted = s.exec(`DELETE FROM %s AS t USING %s AS g WHERE t.ctid = g."#row" AND t.tableoid = g."#table"`, j.table.SQL, r.gone)
	if s.err == nil && r.deleted != leaving-r.retained {
		s.err = refusal("someone else changed rows of %s while they were being deleted: try again", j.table.Name)
	}
	s.exec(`DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT "#entry" FROM %s))`, j.name, r.gone)
	return r
}

// joins is a condition that the row child refers to the row parent.
func (r Reference) joins(child, parent string) string {
	if !r.Temporal {
		return equal(child, r.Columns, parent, r.ParentColumns)
	}
	last := len(r.Columns) - 1
	overlap := fmt.Sprintf("%s.%s && %s.%s", child, ident(r.Columns[last]), parent, ident(r.ParentColumns[last]))
	return equal(child, r.Columns[:last], parent, r.ParentColumns[:last]) + " AND " + overlap
}

// delete removes a target's rows, and keeps their images.
func (w *writer) delete(t *target, condition string) {
	r := t.journal.remove(&w.session, slices.Concat(t.Table.Referrers, t.hierarchy()), condition)
	t.result.Retained = r.retained
	if r.deleted > 0 {
		t.result.Deleted, t.gone = t.result.Deleted+r.deleted, append(t.gone, r.gone)
		w.exec(`INSERT INTO %s SELECT %d, "#prior", true, %s FROM %s AS t`, t.Journal.images(), w.plan.Run, t.Table.image("t"), r.gone)
		w.noteOverwritten(t, r.gone)
	}
}

// clearForReload deletes all of the writer's rows, if the plan is to reload them.
func (w *writer) clearForReload() {
	if !w.plan.Reload {
		return
	}
	for _, t := range slices.Backward(w.targets) {
		w.delete(t, "true")
		if t.result.Retained > 0 && w.err == nil {
			w.err = refusal("other rows refer to %d of the rows of %s that are to be replaced", t.result.Retained, t.Table.Name)
		}
	}
}

// prune deletes the rows whose key no record has, not even a rejected one.
func (w *writer) prune() {
	pruned := slices.DeleteFunc(slices.Clone(w.targets), func(t *target) bool { return !t.Prune || t.result.Owned == 0 })
	if len(pruned) == 0 || w.err != nil {
		return
	}
	spared, known := w.spared(pruned)
	if !known {
		w.result.Unpruned = true
		return
	}
	for _, t := range slices.Backward(pruned) {
		absent, count := w.materialize("absent",
			`SELECT ctid AS entry FROM %s AS o WHERE NOT EXISTS (SELECT FROM %s AS s WHERE %s) AND NOT (%s)`,
			t.Journal, t.stage, equal("s", t.Key, "o", t.Key), spared)
		if count == 0 {
			continue
		}
		entries := `o.ctid = ANY (ARRAY(TABLE ` + absent + `))`
		// Entries for rows that someone else has deleted.
		w.exec(`DELETE FROM %s AS o WHERE %s AND NOT EXISTS (SELECT FROM %s AS t WHERE %s)`, t.Journal, entries, t.Table.SQL,
			equal("o", t.Key, "t", t.Key))
		w.delete(t, entries)
	}
}

// spared is a condition that is true of the journal entries o which may belong to a rejected record, and
// so must not be pruned. known is false if a reject's key cannot be read, since any entry could then be its own.
func (w *writer) spared(pruned []*target) (condition string, known bool) {
	lacks := func(from string, key []string) bool {
		return value[bool](&w.session, `SELECT EXISTS (SELECT FROM %s AS s WHERE NOT %s)`, from, complete("s", key))
	}
	switch key := w.plan.RecordKey; {
	case w.spool.Rejects+w.rejected == 0 && w.plan.Composite:
		return "false", true
	case w.spool.UnknownKeys > 0 || w.plan.Composite && len(key) == 0:
		return "", false
	case w.plan.Composite:
		rejects, _ := w.materialize("rejects", "%s", joined(w.targets, " UNION ", func(t *target) string {
			return fmt.Sprintf(`SELECT %s FROM %s AS s WHERE "#n" < 0 OR "#n" IN (SELECT "#n" FROM %s)`, list("", key), t.stage, w.rejects)
		}))
		w.exec(`ANALYZE %s`, rejects)
		return fmt.Sprintf(`EXISTS (SELECT FROM %s AS r WHERE %s)`, rejects, equal("r", key, "o", key)), !lacks(rejects, key)
	}
	return "false", !slices.ContainsFunc(pruned, func(t *target) bool { return w.mayLackKey(t) && lacks(t.stage, t.Key) })
}
