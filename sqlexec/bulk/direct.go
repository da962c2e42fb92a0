package bulk

import (
	"fmt"
	"slices"
)

// canCopy reports a write that only inserts, into tables whose rows do not depend on each other.
func (w *Written) canCopy() bool {
	if w.plan.Preview || w.plan.Period != nil && w.plan.Period.Replace != nil {
		return false
	}
	return !slices.ContainsFunc(w.targets, func(t *target) bool {
		inserts := t.Mode == Insert || t.Mode == Upsert && t.empty && t.Table.IsUnique(t.Key) &&
			!slices.ContainsFunc(t.Key, func(name string) bool { return !t.Table.Column(name).NotNull })
		// A journal is filled from the table, in which the new rows must be quick to find.
		findable := t.journal == nil && w.plan.Period == nil || !t.Table.Triggers && (t.empty || t.serialKey() != "")
		screened := len(t.Table.Edits) == 0 || w.spool.screen.covers(t.index)
		return !inserts || !findable || !screened || len(t.Lookups) > 0 || t.Parent != "" || t.Shared || t.Table.RowSecurity ||
			slices.ContainsFunc(t.Table.References, func(r Reference) bool { return w.targetOf(r.Parent) != nil })
	})
}

// serialKey is the primary key, if a sequence fills it.
func (t *target) serialKey() string {
	if key := t.Table.PrimaryKey(); len(key) == 1 && t.Table.Column(key[0]).Sequence != "" && !slices.Contains(t.Columns, key[0]) {
		return key[0]
	}
	return ""
}

// copyDirectly copies unmarked records into their tables until one fails, and
// reports whether no record is left to stage. A failure loses only its own
// segment, and segments grow so that no input needs 64 savepoints.
func (w *Written) copyDirectly() (done bool) {
	// A row of this table is the only way to learn the id of a savepoint's transaction.
	segments := temporary("segments")
	for _, t := range w.targets {
		t.Mode = Insert // An upsert must not update the rows that it has just copied.
		if t.journal == nil && w.plan.Period == nil {
			continue
		}
		w.exec(`CREATE TABLE IF NOT EXISTS %s () ON COMMIT DROP`, segments)
		if t.fresh = `xmin = ANY (ARRAY(SELECT xmin FROM ` + segments + `))`; !t.empty {
			t.fresh += value[string](&w.session, `SELECT format(' AND %%I > %%L', %s, max(%s)) FROM %s`, literal(t.serialKey()), ident(t.serialKey()), t.Table.SQL)
		}
	}
	for size := 64; w.err == nil; size += size / 4 {
		inserted, segment := make([]int64, len(w.targets)), cursor{}
		fault := w.try(true, func() {
			for i, t := range w.targets {
				if t.fresh != "" {
					w.exec(`INSERT INTO %s DEFAULT VALUES`, segments)
				}
				segment = cursor{spool: w.spool, next: w.copied, stop: w.copied + size}
				inserted[i] = w.copyScreened(t.Table.SQL+" ("+list("", t.Columns)+")", &copyStream{cursor: &segment, target: t.index, number: w.directNumber,
					encoders: each(t.Columns, func(name string) encoder { return t.Table.Column(name).encoder() })})
			}
		})
		if fault != nil || w.err != nil {
			break
		}
		for i, t := range w.targets {
			t.result.Inserted, w.Applied, t.empty = t.result.Inserted+inserted[i], w.Applied+inserted[i], t.empty && inserted[i] == 0
		}
		if w.copied = segment.next; segment.next < segment.stop {
			// The ids of rejected records are read from a stage.
			rejectedIDs := w.spool.rejects > 0 && slices.ContainsFunc(w.targets, func(t *target) bool { return len(t.suppliedIDs()) > 0 })
			done = w.spool.marks&^blankKey == 0 && !rejectedIDs && !w.spool.screen.hasDoubts()
			break
		}
	}
	for _, t := range w.targets {
		// Old rows can show the same transaction id once ids have wrapped round, and a sequence can be behind its table.
		if t.journal != nil && w.exec(`INSERT INTO %s SELECT %s FROM %s AS t WHERE %s`,
			t.Journal, t.journal.entry(fmt.Sprint(w.plan.Run)), t.Table.SQL, t.fresh) != t.result.Inserted && w.err == nil {
			w.restage()
			return true
		}
	}
	if done {
		w.checkPeriod()
	}
	return done
}

// directNumber is zero for a record that must be staged.
func (w *Written) directNumber(r *record) int64 {
	if r.direct() && !w.spool.screen.isDoubted(r.number) {
		return r.number
	}
	return 0
}

// restage takes the write back, and makes it again by way of stages.
func (w *Written) restage() {
	w.exec(`ROLLBACK TO bulk; RELEASE bulk`)
	w.plan.Preview = true
	*w = Written{session: w.session, plan: w.plan, spool: w.spool}
	w.write()
}
