package bulk

import (
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// firstSegment is in blocks. Each later segment is a quarter larger, so that no input needs 64 savepoints.
const firstSegment = 64

// canCopy reports a write that only inserts, into tables whose rows do not depend on each other.
func (w *writer) canCopy() bool {
	if w.plan.Preview || w.plan.Replaces() {
		return false
	}
	for _, t := range w.targets {
		screened := len(t.Table.Edits) == 0 || w.screen.covers(t.index)
		// COPY leaves no list of its rows, so they must be quick to find in the table.
		findable := !t.Table.Triggers && (t.empty || t.serialKey() != "")
		if !t.onlyInserts() || !w.standsAlone(t) || !screened || t.Table.RowSecurity || w.needsNewRows(t) && !findable {
			return false
		}
	}
	return true
}

// onlyInserts is also true of an upsert into an empty table whose index refuses a repeated key.
func (t *target) onlyInserts() bool {
	nullable := func(name string) bool { return !t.Table.Column(name).NotNull }
	return t.Mode == Insert || t.Mode == Upsert && t.empty && t.Table.IsUnique(t.Key) && !slices.ContainsFunc(t.Key, nullable)
}

// standsAlone reports that a target's rows need no other row of this write.
func (w *writer) standsAlone(t *target) bool {
	isWritten := func(r Reference) bool { return w.targetOf(r.Parent) != nil }
	return len(t.Lookups) == 0 && t.Parent == "" && !t.Shared && !slices.ContainsFunc(t.Table.References, isWritten)
}

// needsNewRows reports that a journal or a period will ask which of the table's rows this write added.
func (w *writer) needsNewRows(t *target) bool { return t.journal != nil || w.plan.Period != nil }

// serialKey is the primary key, if a sequence fills it.
func (t *target) serialKey() string {
	key := t.Table.PrimaryKey()
	if len(key) == 1 && t.Table.Column(key[0]).Sequence != "" && !slices.Contains(t.Columns, key[0]) {
		return key[0]
	}
	return ""
}

// copyDirectly copies records straight into their tables, a segment at a time, until
// one fails. A failure loses only its own segment. It reports that no record is left to stage.
func (w *writer) copyDirectly() (done bool) {
	segments := temporary("segments")
	for _, t := range w.targets {
		t.Mode = Insert // An upsert must not update the rows that it has just copied.
		if w.needsNewRows(t) {
			t.fresh = w.freshCondition(t, segments)
		}
	}
	for size := firstSegment; ; size += size / 4 {
		stop := w.copied + size
		if !w.copySegment(segments, stop) {
			break
		}
		if w.copied < stop {
			done = !w.needsStage()
			break
		}
	}
	if !w.journalCopiedRows() {
		w.restage()
		return true
	}
	if done {
		w.checkPeriod()
	}
	return done
}

// freshCondition finds copied rows by the transaction id of their segment's savepoint.
// The only way to learn that id is to write a row, so each segment adds one to the table segments.
func (w *writer) freshCondition(t *target, segments string) string {
	w.exec(`CREATE TABLE IF NOT EXISTS %s () ON COMMIT DROP`, segments)
	condition := `xmin = ANY (ARRAY(SELECT xmin FROM ` + segments + `))`
	if t.empty {
		return condition
	}
	key := t.serialKey()
	return condition +
		value[string](&w.session, `SELECT format(' AND %%I > %%L', %s, max(%s)) FROM %s`, literal(key), ident(key), t.Table.SQL)
}

// copySegment copies the next blocks, up to stop or the spool's end, and reports whether they went in.
func (w *writer) copySegment(segments string, stop int) bool {
	inserted := make([]int64, len(w.targets))
	var blocks spool.Cursor
	fault := w.try(true, func() {
		for i, t := range w.targets {
			if t.fresh != "" {
				w.exec(`INSERT INTO %s DEFAULT VALUES`, segments)
			}
			blocks = spool.Cursor{Spool: w.spool, Next: w.copied, Stop: stop}
			encoders := each(t.Columns, func(name string) pgcopy.Encoder { return t.Table.Column(name).encoder() })
			stream := &copyStream{Cursor: &blocks, target: t.index, number: w.directNumber, encoders: encoders}
			inserted[i] = w.copyScreened(t.Table.SQL+" ("+list("", t.Columns)+")", stream)
		}
	})
	if fault != nil || w.err != nil {
		return false
	}
	for i, t := range w.targets {
		t.result.Inserted += inserted[i]
		w.result.Applied += inserted[i]
		t.empty = t.empty && inserted[i] == 0
	}
	w.copied = blocks.Next
	return true
}

// needsStage reports, once the spool has ended, that some record could not be dealt with by copying.
func (w *writer) needsStage() bool {
	// Sequences must pass the ids of rejected records too, which are read from a stage.
	suppliesIDs := slices.ContainsFunc(w.targets, func(t *target) bool { return len(t.suppliedIDs()) > 0 })
	return w.spool.Marks&^spool.BlankKey != 0 || w.spool.Rejects > 0 && suppliesIDs || w.screen.hasDoubts()
}

// journalCopiedRows returns false if it finds other rows than were copied. Old rows can have
// the same transaction id once ids have wrapped round, and a sequence can be behind its table.
func (w *writer) journalCopiedRows() bool {
	for _, t := range w.targets {
		if t.journal == nil {
			continue
		}
		entry := t.journal.entry(fmt.Sprint(w.plan.Run))
		found := w.exec(`INSERT INTO %s SELECT %s FROM %s AS t WHERE %s`, t.Journal, entry, t.Table.SQL, t.fresh)
		if found != t.result.Inserted && w.err == nil {
			return false
		}
	}
	return true
}

// directNumber is zero for a record that must be staged.
func (w *writer) directNumber(r *spool.Record) int64 {
	if r.Direct() && !w.screen.isDoubted(r.Number) {
		return r.Number
	}
	return 0
}

// restage takes the write back, and makes it again by way of stages.
func (w *writer) restage() {
	w.exec(`ROLLBACK TO bulk; RELEASE bulk`)
	w.plan.Preview = true
	*w = writer{session: w.session, plan: w.plan, input: w.input, spool: w.spool, screen: w.screen}
	w.write()
}
