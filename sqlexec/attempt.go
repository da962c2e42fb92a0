package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// attempt is one try at a run, in one snapshot.
//
// TRUNCATE, a rewrite and a swap by rename do not respect snapshots: a table that
// meets one after the snapshot was taken reads as empty. Which tables a pattern
// reads is known only once it has run, so they cannot be locked first. The attempt
// therefore ends by comparing them with what its snapshot has of them.
type attempt struct {
	*run
	*transaction
	survey *survey
}

func (r *run) attempt(t *transaction) (*Outcome, error) {
	a := &attempt{run: r, transaction: t, survey: &survey{observer: r.sandbox.observer, ctx: t.ctx}}
	t.sendOwn("SELECT pg_catalog.pg_export_snapshot(); SAVEPOINT pattern", func(values [][]byte) error {
		a.survey.snapshot = string(values[0])
		return nil
	})
	if err := t.checkVersion(r.pattern.Requires.HDS); err != nil {
		return nil, err
	}
	if err := a.prepareExpected(); err != nil {
		return nil, err
	}

	outcome, err := a.produce()
	if _, failed := errors.AsType[*PatternError](err); failed && !t.broken {
		return nil, a.confirmFailure(err)
	}
	if err != nil {
		return nil, err
	}
	if len(outcome.Tables) == 0 && onlyQueries(r.statements) {
		outcome.DataState = stateOf(nil)
		return outcome, nil
	}
	return outcome, a.vouchFor(outcome)
}

// prepareExpected waits for the tables that are known to be needed. Once they are
// locked and surveyed, nothing that is done to them can make the attempt start over.
func (a *attempt) prepareExpected() error {
	if len(a.expected) == 0 {
		return nil
	}
	if err := a.sync(); err != nil {
		return err
	}
	if err := a.survey.examine(nil); err != nil {
		return err
	}
	var locks strings.Builder
	for _, r := range a.survey.layout.named(a.expected) {
		if r.Exposed {
			// LOCK TABLE needs a right to the whole table.
			fmt.Fprintf(&locks, "SELECT FROM %s LIMIT 0;", quoteName(a.role.schemas.Base, r.Name))
		}
	}
	err := a.exec("RELEASE pattern;" + locks.String() + "SAVEPOINT pattern")
	if a.broken {
		return err
	}
	if err := a.checkSteady(a.expected); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	return a.inspect(a.exposed(a.expected))
}

func (a *attempt) exposed(names []string) []string {
	var exposed []string
	for _, r := range a.survey.layout.named(names) {
		if r.Exposed {
			exposed = append(exposed, r.Name)
		}
	}
	return exposed
}

// produce gives the sink a whole result, without the records that are to be left out.
func (a *attempt) produce() (*Outcome, error) {
	if a.pattern.ValidOnly && len(a.expected) > 0 && a.countInvalid(a.exposed(a.expected)) > 0 {
		return a.isolate(nil)
	}
	outcome, err := a.whole()
	failure := raisedByPostgres(err)
	if !failure.isDataError() || a.sandbox.limits.Excluded == 0 {
		return outcome, err
	}
	a.dataError = failure
	return a.isolate(failure)
}

func (a *attempt) countInvalid(names []string) (records int64) {
	for _, table := range a.survey.direct(names) {
		records += table.profile.invalid()
	}
	return records
}

// whole runs the pattern on all records.
func (a *attempt) whole() (*Outcome, error) {
	out := a.newOutput()
	var used reads
	err := a.play(a.statements, out, func() {
		a.queueSnapshotCheck()
		used.queueLocked(a.transaction)
		if !onlyQueries(a.statements) {
			used.queueScanned(a.transaction)
		}
	})
	if err != nil {
		return nil, err
	}
	return a.outcome(out, used.in(a.role.schemas.Base))
}

// rewind takes back all that the pattern has done, and returns the tables that it has scanned or names.
func (a *attempt) rewind() ([]string, error) {
	a.changed = ""
	a.sendOwn("ROLLBACK TO pattern; DEALLOCATE ALL; DISCARD PLANS", nil)
	var scanned reads
	scanned.queueScanned(a.transaction)
	err := a.sync()
	return union(scanned.in(a.role.schemas.Base), a.namedTables(), a.expected), err
}

// confirmFailure returns failure, unless it may have come of a table that read as empty.
func (a *attempt) confirmFailure(failure error) error {
	used, err := a.rewind()
	if err != nil {
		return failure
	}
	if err := a.survey.examine(nil); err != nil {
		return failure
	}
	if err := a.checkSteady(used); errors.Is(err, errStartOver) {
		return err
	}
	return failure
}

// vouchFor checks the tables that a result was made from, and adds what it finds.
func (a *attempt) vouchFor(outcome *Outcome) error {
	if err := a.inspect(outcome.Tables); err != nil {
		return err
	}
	if a.pattern.ValidOnly && a.countInvalid(outcome.Tables) > a.countInvalid(a.surveyedFirst(outcome.Tables)) {
		// Its text does not name the table that has them.
		a.expect(outcome.Tables)
		return errStartOver
	}
	a.survey.addCoverage(outcome)
	if a.valuation == nil {
		return nil
	}
	if err := a.survey.checkValuation(outcome.Tables, *a.valuation); err != nil {
		return err
	}
	return a.checkSteady(outcome.Tables)
}

// surveyedFirst keeps the tables whose invalid records were known before the pattern started.
func (a *attempt) surveyedFirst(tables []string) []string {
	var known []string
	for _, r := range a.survey.layout.underneath(a.exposed(a.expected)) {
		if slices.Contains(tables, r.Name) {
			known = append(known, r.Name)
		}
	}
	return known
}

// inspect surveys tables, and makes sure that both the pattern and the survey have seen all of each.
func (a *attempt) inspect(tables []string) error {
	surveyErr := a.survey.examine(tables)
	if errors.Is(surveyErr, errStartOver) {
		a.expect(tables)
	}
	if _, failed := errors.AsType[*PatternError](surveyErr); surveyErr != nil && (!failed || a.survey.layout == nil) {
		return surveyErr
	}
	// A table that has been renamed or dropped fails the survey, and that is the better explanation.
	if err := a.checkSteady(tables); err != nil {
		return err
	}
	if surveyErr != nil {
		return surveyErr
	}
	return a.checkRowSecurity(tables)
}

// checkSteady returns [errStartOver] if any of the tables is no longer the one that the snapshot has.
func (a *attempt) checkSteady(tables []string) error {
	var now *layout
	err := a.sandbox.observer.use(a.ctx, func(conn *pgx.Conn) (err error) {
		now, err = a.sandbox.observer.readLayout(a.ctx, conn)
		return err
	})
	if err != nil {
		return err
	}
	created, err := a.scannedSince(now)
	if err != nil {
		return err
	}
	tables = union(tables, created)
	if slices.Equal(a.survey.layout.versions(tables), now.versions(tables)) {
		return nil
	}
	a.expect(tables)
	return errStartOver
}

// scannedSince finds what [reads] cannot: a table that is newer than the snapshot, read in a block that was rolled back.
func (a *attempt) scannedSince(now *layout) ([]string, error) {
	var created []string
	for oid, r := range now.byOID {
		if a.survey.layout.byOID[oid] == nil {
			created = append(created, fmt.Sprintf("('%d'::pg_catalog.oid, %s)", oid, quoteText(r.Name)))
		}
	}
	if len(created) == 0 || !a.inTransaction {
		return nil, nil
	}
	return queryJSON[string](a.session, `SELECT pg_catalog.to_json(name) FROM (VALUES `+strings.Join(created, ", ")+`) AS created (oid, name)
		WHERE pg_catalog.pg_stat_get_xact_blocks_fetched(oid) OPERATOR(pg_catalog.>) 0`)
}

// checkRowSecurity goes by the catalog. The setting row_security = off would raise an error too, but a pattern can change it.
func (a *attempt) checkRowSecurity(tables []string) error {
	isMeant := func(name string) bool { return slices.Contains(a.sandbox.rowFilters, name) }
	for _, r := range a.survey.layout.underneath(tables) {
		if r.RowSecurity && !slices.ContainsFunc(a.survey.layout.lineage(r), isMeant) {
			failure := patternErrorf("%s has row-level security, which could hide records from the result without a trace", r.Name)
			failure.Hint = "If the filter is meant, add the table to the setting row_filters. Otherwise disable its row-level security."
			return failure
		}
	}
	return nil
}
