package bulk

import (
	"fmt"
	"slices"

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
func (w *writer) isolate(work trial) {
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
	orphans := w.tryStretches(work, attempt)
	w.retryOrphans(work, attempt, orphans)
	if work.last > manyRows {
		w.exec(`SET LOCAL enable_nestloop = off`)
	}
}

// attemptFunc does the work for the rows from first to last, or none of it.
type attemptFunc func(first, last int64) *pgconn.PgError

// tryStretches goes through all the rows. It returns those that lack a parent, which may yet come.
func (w *writer) tryStretches(work trial, attempt attemptFunc) (orphans []int64) {
	failures := 0
	first, size := int64(1), int64(256)
	for first <= work.last && w.err == nil {
		fault := attempt(first, first+size-1)
		switch {
		case fault == nil:
			first += size
			size += (size + 1) / 2
			continue
		case size > 1:
			size = max(1, size/4)
			continue
		case failures == maxIsolated:
			w.err = fmt.Errorf("the database refused more than %d records one by one, the last with: %w", maxIsolated, fault)
		case fault.Code == foreignKeyViolation:
			orphans = append(orphans, first)
		default:
			work.fail(first, fault)
		}
		first++
		failures++
	}
	return orphans
}

// retryOrphans goes round while any gets in, since a parent may itself have been an orphan. The rest then fail.
func (w *writer) retryOrphans(work trial, attempt attemptFunc, orphans []int64) {
	stuck := false
	for len(orphans) > 0 && w.err == nil {
		var left []int64
		for _, number := range slices.Backward(orphans) {
			fault := attempt(number, number)
			if fault != nil && stuck {
				work.fail(number, fault)
			} else if fault != nil {
				left = append(left, number)
			}
		}
		stuck = len(left) == len(orphans)
		orphans = left
	}
}
