package sqlexec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// isolation finishes a run without the source records that are to be left out.
//
// Edits point straight at most of them. For the rest, a search finds suspects:
// records on which the pattern fails with no others of their table. Such a
// suspect stands only if the whole run passes without the suspects, and fails
// with that one added back.
type isolation struct {
	*stage
	run    *run
	survey *survey
	// tables are those that have a filtered stand-in.
	tables   []*filteredTable
	suspects []suspect
	// cleared are the IDs of records that fail only when others are filtered away.
	cleared map[string]bool
}

type suspect struct {
	record
	// invalid means that it is known to break a rejecting edit, and needs no more proof.
	invalid bool
	// cause is the error that the record brings about, unless it is invalid.
	cause *PatternError
	// partners are the records of other tables that it fails together with, where
	// nothing tells which of them is at fault.
	partners []record
}

// isDataError reports a failure that a record could have caused. One with a
// position came from reading the statement.
func (e *PatternError) isDataError() bool {
	return e != nil && e.raised != nil && strings.HasPrefix(e.SQLState, "22") && e.raised.Position == 0
}

// verdict is why no records can be left out.
type verdict string

func (v verdict) Error() string { return string(v) }

// isolate runs the pattern again on filtered tables. With no failure to look
// into, it is for a pattern that takes valid records only.
func (a *attempt) isolate(failure *PatternError) (*Outcome, error) {
	used, err := a.rewind()
	if err != nil {
		return nil, err
	}
	if err := a.survey.examine(nil); err != nil {
		return nil, err
	}
	used = a.exposed(used)
	if err := a.inspect(used); err != nil {
		return nil, err
	}

	iso := &isolation{run: a.run, survey: a.survey, cleared: map[string]bool{}}
	outcome, failure, err := iso.finish(a.transaction, used, failure)
	// The pattern's errors are PatternErrors by now, so this is from SQL of ours.
	if raised, ok := err.(*pgconn.PgError); ok && !isFatal(raised) && !passes(raised) { //nolint:errorlint // A sink's error is wrapped.
		err = verdict("its tables could not be searched (" + clip(raised.Message) + ")")
	}
	if errors.Is(err, errStartOver) {
		a.expect(used)
	}
	reason, refused := errors.AsType[verdict](err)
	if !refused {
		return outcome, err
	}

	// The pattern may have got as far as a table that has no filter.
	reached, err := a.rewind()
	if err != nil {
		return nil, err
	}
	if len(a.exposed(reached)) > len(used) && !slices.Equal(union(a.expected, reached), a.expected) {
		a.expect(reached)
		return nil, errStartOver
	}
	return nil, iso.refuse(failure, reason)
}

// finish returns the outcome, or else the last failure that it looked into.
func (iso *isolation) finish(t *transaction, used []string, failure *PatternError) (*Outcome, *PatternError, error) {
	if err := iso.setUp(t, used); err != nil {
		return nil, failure, err
	}
	if err := iso.suspectInvalid(used, failure); err != nil {
		return nil, failure, err
	}
	searchFirst := len(iso.suspects) == 0 && failure != nil
	for {
		if searchFirst {
			if err := newSearch(iso, failure).find(); err != nil {
				return nil, failure, err
			}
		}
		outcome, err := iso.runWithoutSuspects()
		next := raisedByPostgres(err)
		searchFirst = next.isDataError()
		if searchFirst {
			failure = next
			continue
		}
		if next != nil && failure == nil {
			next.Hint = strings.TrimSpace(next.Hint + " The pattern ran on views of its tables, without their invalid records.")
		}
		if err != nil {
			return nil, failure, err
		}
		confirmed, err := iso.confirm()
		if err != nil {
			return nil, failure, err
		}
		if confirmed {
			return outcome, failure, iso.addExcluded(outcome)
		}
	}
}

func (iso *isolation) setUp(t *transaction, used []string) (err error) {
	if iso.stage, err = newStage(t, t.role.config.User); err != nil {
		return err
	}
	if iso.tables, err = iso.filter(used, iso.run.statements); err != nil {
		return err
	}
	return iso.open(iso.run.statements)
}

func (iso *isolation) surveyed(table *filteredTable) *surveyedTable {
	return iso.survey.table(iso.survey.layout.byName[table.Name])
}

// suspectInvalid takes the records that break a rejecting edit: all of them for a
// pattern that asks for that, and otherwise those on which it fails.
func (iso *isolation) suspectInvalid(used []string, failure *PatternError) error {
	validOnly := iso.run.pattern.ValidOnly
	room := int64(iso.run.sandbox.limits.Excluded)
	var invalid []record
	for _, table := range iso.survey.direct(used) {
		count := table.profile.invalid()
		at := slices.IndexFunc(iso.tables, func(filtered *filteredTable) bool { return filtered.Name == table.Name })
		switch {
		case count == 0:
			continue
		case validOnly && count > room:
			return verdict(fmt.Sprintf("more records break a rejecting edit than the limit of %d, and `datacall edits check` lists them",
				iso.run.sandbox.limits.Excluded))
		case validOnly && at < 0:
			return verdict(table.Name + " cannot be filtered")
		case count > room || at < 0:
			continue // The search finds those that matter.
		}
		room -= count
		records, err := iso.survey.invalidRecords(table)
		if err != nil {
			return err
		}
		for _, r := range records {
			r.table = iso.tables[at]
			invalid = append(invalid, r)
		}
	}
	if !validOnly && len(invalid) > 0 {
		failing, err := newSearch(iso, failure).failingAlone(invalid)
		if err != nil {
			return err
		}
		invalid = failing
	}
	for _, r := range invalid {
		iso.suspects = append(iso.suspects, suspect{record: r, invalid: true})
	}
	return nil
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
	var standing []suspect
	for _, s := range iso.suspects {
		if !s.invalid {
			failure, err := iso.probe(others.adding(s.record), len(iso.statements))
			if err != nil {
				return false, err
			}
			if failure == nil {
				iso.cleared[s.ID] = true
				continue
			}
			s.cause = failure
		}
		standing = append(standing, s)
		if len(standing) > iso.run.sandbox.limits.Excluded {
			iso.suspects = standing
			return false, iso.tooMany()
		}
	}
	all := len(standing) == len(iso.suspects)
	iso.suspects = standing
	return all, nil
}

func (iso *isolation) tooMany() verdict {
	return verdict(fmt.Sprintf("more records fail the pattern than the limit of %d", iso.run.sandbox.limits.Excluded))
}

const errValidRecords verdict = "nothing is wrong with some of the records that fail it, so the mistake is likely to be the pattern's"

func (iso *isolation) addExcluded(outcome *Outcome) error {
	if len(iso.suspects) == 0 {
		return nil
	}
	if len(iso.suspects)+len(outcome.Excluded) > iso.run.sandbox.limits.Excluded {
		return iso.tooMany()
	}
	if err := iso.checkFiltersHold(); err != nil {
		return err
	}
	if slices.ContainsFunc(iso.suspects, func(s suspect) bool { return !s.invalid }) {
		spared, err := iso.sparesAny()
		if err != nil {
			return err
		}
		if !spared {
			return verdict("the pattern fails on every record")
		}
	}
	records, amounts, err := iso.describeSuspects(iso.suspects)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(records, func(r ExcludedRecord) bool { return r.Valid && !iso.run.decided.allows(r) }) {
		return errValidRecords
	}
	outcome.Excluded = append(records, outcome.Excluded...)
	outcome.Amounts = amounts
	return nil
}

// refuse fails the run, and names the records that were found on the way.
func (iso *isolation) refuse(failure *PatternError, reason verdict) error {
	if failure == nil {
		failure = patternErrorf("the pattern takes only valid records, and its tables have some that break a rejecting edit")
	}
	failure.Hint = strings.TrimSpace(failure.Hint + " No record was excluded: " + string(reason) + ".")
	var named []suspect
	for _, s := range iso.suspects[:min(len(iso.suspects), iso.run.sandbox.limits.Excluded)] {
		s.cause = cmp.Or(s.cause, failure)
		named = append(named, s)
	}
	if len(named) == 0 {
		return failure
	}
	records, amounts, err := iso.describeSuspects(named)
	if err != nil {
		return err
	}
	failure.Records, failure.Amounts, failure.CanLeaveOut = records, amounts, reason == errValidRecords
	return failure
}

// checkFiltersHold refuses a pattern that reads round a stand-in, as through a name
// that it assembles. Its result would include a record that it claims to leave out.
func (iso *isolation) checkFiltersHold() error {
	var tables []string
	for _, s := range iso.suspects {
		tables = append(tables, quoteText(iso.realName(s.table.relation)))
	}
	countScans := func() ([]int64, error) {
		iso.queueRewind("")
		return queryJSON[int64](iso.session, fmt.Sprintf(familyScansSQL, strings.Join(union(tables), ", ")))
	}
	before, err := countScans()
	if err != nil {
		return err
	}
	if _, err := iso.probe(iso.nothing(), len(iso.statements)); err != nil {
		return err
	}
	after, err := countScans()
	if err == nil && !slices.Equal(before, after) {
		return verdict("the pattern reads a table in a way that gets round its filter")
	}
	return err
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
