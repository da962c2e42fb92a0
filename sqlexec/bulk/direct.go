package bulk

import "slices"

// canCopy reports a write that only inserts into one table, and keeps no account of it.
func (w *Written) canCopy() bool {
	t := w.targets[0]
	return len(w.targets) == 1 && !w.plan.Preview && w.plan.Period == nil &&
		t.journal == nil && len(t.Lookups) == 0 && t.Parent == "" && !t.Shared &&
		(t.Mode == Insert || t.Mode == Upsert && t.empty && t.keyIsNeverNull() && t.Table.IsUnique(t.Key)) &&
		!slices.ContainsFunc(t.Table.References, func(r Reference) bool { return r.Parent == r.Child })
}

func (t *target) keyIsNeverNull() bool {
	return !slices.ContainsFunc(t.Key, func(name string) bool { return !t.Table.Column(name).NotNull })
}

// copyDirectly copies unmarked records into the table until one fails, and
// reports whether no record is left to stage. A failure loses only its own
// segment, and segments grow so that no input needs 64 savepoints.
func (w *Written) copyDirectly() (done bool) {
	t := w.targets[0]
	t.Mode = Insert // An upsert must not update the rows that it has just copied.
	for size := 64; w.err == nil; size += size / 4 {
		segment := &cursor{spool: w.spool, next: w.copied, stop: w.copied + size}
		var inserted, applied int64
		render := func(dst []byte, r *record) []byte {
			if r.marks == 0 && len(r.rowBytes) > 0 {
				applied++
				for _, text := range r.rows() {
					dst = append(dst, text...)
				}
			}
			return dst
		}
		fault := w.try(true, func() {
			inserted = w.copyIn(t.Table.SQL+" ("+list("", t.Columns)+")", &copyStream{cursor: segment, render: render})
		})
		if fault != nil || w.err != nil {
			return false
		}
		w.copied, w.Applied, t.result.Inserted = segment.next, w.Applied+applied, t.result.Inserted+inserted
		t.empty = t.empty && inserted == 0
		if segment.next < segment.stop {
			return w.spool.marks&^rejected == 0
		}
	}
	return false
}
