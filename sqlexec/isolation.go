package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// isolation finishes a run without the source records that fail it.
//
// A search finds suspects: records on which the pattern fails with no others of
// their table. A suspect is excluded only if the whole run passes without the
// suspects, and fails with that one added back.
type isolation struct {
	*stage
	run    *run
	tables []*filteredTable
	// exported names the snapshot for the connection that looks up keys.
	exported string

	suspects []suspect
	// cleared are the IDs of records that fail only when others are filtered away.
	cleared map[string]bool
}

type suspect struct {
	record
	// cause is the error that the record brings about.
	cause string
	// partners are the records of other tables that it fails together with, where
	// nothing tells which of them is at fault.
	partners []record
}

// isDataError reports a failure that a record could have caused. One with a
// position came from reading the statement.
func (e *PatternError) isDataError() bool {
	return e != nil && strings.HasPrefix(e.SQLState, "22") && e.raised.Position == 0
}

// verdict is why a failure is the pattern's and not some records'.
type verdict string

func (v verdict) Error() string { return string(v) }

// isolate starts over in a new transaction, so that a clean run pays nothing for it.
func (r *run) isolate(t *transaction, failure *PatternError) (*Outcome, error) {
	iso, err := r.newIsolation(t)
	var outcome *Outcome
	for next := failure; err == nil && next != nil; {
		failure = next
		outcome, next, err = iso.round(failure)
	}
	// The pattern's errors are PatternErrors by now, so this is from SQL of ours.
	if raised, ok := err.(*pgconn.PgError); ok && !isFatal(raised) && !passes(raised) { //nolint:errorlint // A sink's error is wrapped.
		err = verdict("its tables could not be searched (" + clip(raised.Message) + ")")
	}
	if reason, ok := errors.AsType[verdict](err); ok {
		failure.Hint = strings.TrimSpace(failure.Hint + " No record was excluded: " + string(reason) + ".")
		return nil, failure
	}
	return outcome, err
}

func (r *run) newIsolation(t *transaction) (*isolation, error) {
	if err := t.rollback(); err != nil {
		return nil, err
	}
	t.queueBegin()
	exported, err := queryJSON[string](t.session, "SELECT pg_catalog.to_json(pg_catalog.pg_export_snapshot())")
	if err != nil {
		return nil, err
	}
	iso := &isolation{run: r, exported: exported[0], cleared: map[string]bool{}}
	if iso.stage, err = newStage(t, t.role.config.User); err != nil {
		return nil, err
	}
	if err := iso.checkFilterable(r.statements); err != nil {
		return nil, err
	}
	if iso.tables, err = iso.filter(); err != nil {
		return nil, err
	}
	return iso, iso.open(r.statements)
}

// round looks for the records behind one failure. It returns the outcome, or the
// failure that comes next.
func (iso *isolation) round(failure *PatternError) (*Outcome, *PatternError, error) {
	if err := newSearch(iso, failure).find(); err != nil {
		return nil, nil, err
	}
	for {
		outcome, err := iso.runWithoutSuspects()
		if next := raisedByPostgres(err); next.isDataError() {
			return nil, next, nil
		}
		if err != nil {
			return nil, nil, err
		}
		switch confirmed, err := iso.confirm(); {
		case err != nil:
			return nil, nil, err
		case confirmed:
			return outcome, nil, iso.addExcluded(outcome)
		}
	}
}

func (iso *isolation) suspected() []record {
	records := make([]record, len(iso.suspects))
	for i, s := range iso.suspects {
		records[i] = s.record
	}
	return records
}

// nothing selects no record, and everything all but the suspects.
func (iso *isolation) nothing() selection { return selection{skipped: iso.suspected()} }

func (iso *isolation) everything() selection {
	all := iso.nothing()
	all.extents = make(map[*filteredTable]extent, len(iso.tables))
	for _, table := range iso.tables {
		all.extents[table] = allRecords
	}
	return all
}

// probe runs the first statements on a selection and returns the data error that
// it brings about. Another error says nothing about the records, and counts as a pass.
func (iso *isolation) probe(on selection, statements int) (*PatternError, error) {
	iso.queueRewind(on.sql())
	err := iso.play(iso.statements[:statements], nil, nil)
	failure := raisedByPostgres(err)
	if failure == nil {
		return nil, err
	}
	if !failure.isDataError() {
		failure = nil
	}
	return failure, nil
}

func (iso *isolation) runWithoutSuspects() (*Outcome, error) {
	if err := sinkError(iso.run.sink.Restart()); err != nil {
		return nil, err
	}
	iso.queueRewind(iso.everything().sql())
	out := iso.run.newOutput()
	var scanned reads
	err := iso.play(iso.statements, out, func() {
		iso.queueSnapshotCheck()
		scanned.queueScanned(iso.transaction)
	})
	if err != nil {
		return nil, err
	}
	// Every table and view is locked by now, so only the scans and the text tell which were read.
	tables := scanned.in(iso.role.schemas.Base)
	for _, statement := range iso.statements {
		for _, source := range statement.Sources() {
			if iso.namesExposed(source) {
				tables = append(tables, source.Object)
			}
		}
	}
	tables = iso.catalog.withSources(tables)
	slices.Sort(tables)
	return iso.outcome(out, tables)
}

// confirm adds each suspect back in turn and clears those that then pass. It
// reports whether all of them stand.
func (iso *isolation) confirm() (bool, error) {
	others := iso.everything()
	var guilty []suspect
	for _, s := range iso.suspects {
		failure, err := iso.probe(others.adding(s.record), len(iso.statements))
		switch {
		case err != nil:
			return false, err
		case failure == nil:
			iso.cleared[s.ID] = true
		default:
			s.cause = failure.Message
			if guilty = append(guilty, s); len(guilty) > iso.run.sandbox.limits.Excluded {
				return false, iso.tooMany()
			}
		}
	}
	all := len(guilty) == len(iso.suspects)
	iso.suspects = guilty
	return all, nil
}

func (iso *isolation) tooMany() verdict {
	return verdict(fmt.Sprintf("more records fail the pattern than the limit of %d", iso.run.sandbox.limits.Excluded))
}

func (iso *isolation) addExcluded(outcome *Outcome) error {
	if len(iso.suspects) == 0 {
		return nil
	}
	if len(iso.suspects)+len(outcome.Excluded) > iso.run.sandbox.limits.Excluded {
		return iso.tooMany()
	}
	switch spared, err := iso.sparesAny(); {
	case err != nil:
		return err
	case !spared:
		return verdict("the pattern fails on every record")
	}
	outcome.Excluded = append(iso.describeSuspects(), outcome.Excluded...)
	return nil
}

// sparesAny reports whether a record is left in any table that has suspects.
func (iso *isolation) sparesAny() (bool, error) {
	var tests []string
	for _, s := range iso.suspects {
		tests = append(tests, "EXISTS (SELECT FROM "+standInName(s.table.Name)+")")
	}
	iso.queueRewind(iso.everything().sql())
	spared, err := queryJSON[bool](iso.session, "SELECT to_json("+strings.Join(slices.Compact(tests), " OR ")+")")
	return err == nil && spared[0], err
}
