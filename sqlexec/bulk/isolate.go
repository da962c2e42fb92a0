package bulk

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// maxIsolated bounds the failures that are looked for by trial, each of which costs several statements.
const maxIsolated = 10_000

// trial is work on the rows numbered from 1 to last, some of which may fail it.
type trial struct {
	last int64
	// run does the work for the rows whose "#n" meets a condition.
	run func(condition string)
	// prepare makes that quick for a few rows.
	prepare func()
	fail    func(number int64, fault *pgconn.PgError)
}

// isolate does the work for every row but those that fail alone. Stretches
// shrink at a failure and grow again after it. One that passes is taken back
// and done anew outside the savepoint, so that none pile up.
func (w *Written) isolate(work trial) {
	if w.try(true, func() { work.run("true") }) == nil {
		return
	}
	work.prepare()
	w.exec(`SET LOCAL enable_nestloop = on`)
	attempt := func(first, last int64) *pgconn.PgError {
		run := func() { work.run(fmt.Sprintf(`"#n" BETWEEN %d AND %d`, first, last)) }
		fault := w.try(false, run)
		if fault == nil {
			run()
		}
		return fault
	}
	var orphans []int64
	failures := 0
	for first, size := int64(1), int64(256); first <= work.last && w.err == nil; {
		switch fault := attempt(first, first+size-1); {
		case fault == nil:
			first, size = first+size, size+(size+1)/2
		case size > 1:
			size = max(1, size/4)
		case failures == maxIsolated:
			w.err = fmt.Errorf("the database refused more than %d records one by one, the last with: %w", maxIsolated, fault)
		case fault.Code == foreignKeyViolation:
			orphans, first, failures = append(orphans, first), first+1, failures+1
		default:
			work.fail(first, fault)
			first, failures = first+1, failures+1
		}
	}
	// An orphan's parent may have come after it, and may itself have been one.
	for stuck := false; len(orphans) > 0 && w.err == nil; {
		var left []int64
		for i := range orphans {
			number := orphans[len(orphans)-1-i]
			if fault := attempt(number, number); fault != nil && stuck {
				work.fail(number, fault)
			} else if fault != nil {
				left = append(left, number)
			}
		}
		stuck, orphans = len(left) == len(orphans), left
	}
	if work.last > manyRows {
		w.exec(`SET LOCAL enable_nestloop = off`)
	}
}
