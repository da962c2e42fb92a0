package sqlexec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

// attempt is one try at a run, in one snapshot.
//
// TRUNCATE, a rewrite and a swap by rename do not respect snapshots: a table that
// meets one after the snapshot was taken reads as empty. Which tables a pattern
// reads is known only once it has run, so they cannot be locked first. The attempt
// therefore ends by comparing them with what its snapshot has of them.
type attempt struct {
	*run
	*session.Transaction
	survey *survey.Survey
	// skipped are the IDs of the records that the result leaves out.
	skipped []string
}

func (r *run) beginAttempt(t *session.Transaction) (*attempt, error) {
	a := &attempt{run: r, Transaction: t, survey: r.sandbox.observer.NewSurvey(t.Ctx, "")}
	t.SendOwn("SELECT pg_catalog.pg_export_snapshot(); SAVEPOINT pattern", func(values [][]byte) error {
		a.survey.Snapshot = string(values[0])
		return nil
	})
	if err := t.CheckVersions(r.pattern.Requires); err != nil {
		return nil, err
	}
	return a, a.prepareExpected()
}

// extract gives the sink a whole result, and vouches for it.
func (a *attempt) extract() (*Outcome, error) {
	outcome, err := a.produce()
	if _, failed := errors.AsType[*findings.PatternError](err); failed && !a.Broken {
		return nil, a.confirmFailure(err)
	}
	if err != nil {
		return nil, err
	}
	outcome.Packs = a.packsUsed(outcome.Tables)
	if len(outcome.Tables) == 0 && session.OnlyQueries(a.statements) {
		outcome.DataState, outcome.Books.Status = survey.StateOfNoTable, books.Unchecked
	} else if err := a.vouchFor(outcome); err != nil {
		return nil, err
	}
	a.finished = outcome
	return outcome, a.measure(outcome.Tables)
}

// packsUsed goes by the pattern's text for rules, since Postgres inlines them without a trace.
func (a *attempt) packsUsed(tables []string) map[string]string {
	var functions []string
	for _, statement := range a.statements {
		called, _ := statement.Functions()
		functions = append(functions, called...)
	}
	return a.Packs.Used(slices.Collect(maps.Keys(a.pattern.Requires.Packs)), tables, functions)
}

// prepareExpected waits for the tables that are known to be needed. Once they are
// locked and surveyed, nothing that is done to them can make the attempt start over.
func (a *attempt) prepareExpected() error {
	if len(a.expected) == 0 {
		return nil
	}
	if err := a.Sync(); err != nil {
		return err
	}
	if err := a.survey.Examine(nil); err != nil {
		return err
	}
	var locks strings.Builder
	for _, r := range a.survey.Layout.Named(a.expected) {
		if r.Exposed {
			// LOCK TABLE needs a right to the whole table.
			fmt.Fprintf(&locks, "SELECT FROM %s LIMIT 0;", sqltext.Name(a.Role.Schemas.Base, r.Name))
		}
	}
	err := a.Exec("RELEASE pattern;" + locks.String() + "SAVEPOINT pattern")
	if a.Broken {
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
	for _, r := range a.survey.Layout.Named(names) {
		if r.Exposed {
			exposed = append(exposed, r.Name)
		}
	}
	return exposed
}

// produce gives the sink a whole result, without the records that are to be left out.
func (a *attempt) produce() (*Outcome, error) {
	dropsInvalid := a.pattern.ValidOnly && len(a.expected) > 0 && a.countInvalid(a.exposed(a.expected)) > 0
	if dropsInvalid || len(a.options.Allow) > 0 {
		return a.isolate(nil)
	}
	outcome, err := a.whole()
	failure := session.RaisedByPostgres(err)
	if !failure.IsDataError() || a.sandbox.limits.Excluded == 0 {
		return outcome, err
	}
	a.dataError = failure
	return a.isolate(failure)
}

func (a *attempt) countInvalid(names []string) (records int64) {
	for _, table := range a.survey.Direct(names) {
		records += table.Profile.Invalid()
	}
	return records
}

// whole runs the pattern on all records.
func (a *attempt) whole() (*Outcome, error) {
	out := &session.Output{Sink: a.sink, Limits: a.sandbox.limits, Specs: a.pattern.Results}
	progress.Step(a.Ctx, "running the pattern")
	var used session.Reads
	err := a.Play(a.statements, out, func() {
		a.QueueSnapshotCheck()
		used.QueueLocked(a.Transaction)
		if !session.OnlyQueries(a.statements) {
			used.QueueScanned(a.Transaction)
		}
	})
	if err != nil {
		return nil, err
	}
	return a.outcome(used.In(a.Role.Schemas.Base), out.Excluded), out.Finish()
}

func (a *attempt) outcome(tables []string, excluded []findings.ExcludedRecord) *Outcome {
	return &Outcome{HDSVersion: a.HDSVersion, SnapshotAt: a.SnapshotAt, Snapshot: a.Snapshot, Tables: tables, Excluded: excluded}
}

// rewind takes back all that the pattern has done, and returns the tables that it has scanned or names.
func (a *attempt) rewind() ([]string, error) {
	a.Changed = ""
	a.SendOwn("ROLLBACK TO pattern; DEALLOCATE ALL; DISCARD PLANS", nil)
	var scanned session.Reads
	scanned.QueueScanned(a.Transaction)
	err := a.Sync()
	return sqltext.Union(scanned.In(a.Role.Schemas.Base), a.namedTables(), a.expected), err
}

// confirmFailure returns failure, unless it may have come of a table that read as empty.
func (a *attempt) confirmFailure(failure error) error {
	used, err := a.rewind()
	if err != nil {
		return failure
	}
	if err := a.survey.Examine(nil); err != nil {
		return failure
	}
	if err := a.checkSteady(used); errors.Is(err, survey.ErrStartOver) {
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
		return survey.ErrStartOver
	}
	outcome.Coverage, outcome.BrokenEdits = a.survey.Coverage(outcome.Tables, outcome.Excluded)
	outcome.WithheldDoubts = a.survey.WithheldDoubts(outcome.Tables)
	outcome.Books, outcome.Differences = a.survey.Books(outcome.Tables)
	outcome.DataState = a.survey.DataState(outcome.Tables)
	if a.valuation == nil {
		return nil
	}
	if err := a.survey.CheckValuation(outcome.Tables, *a.valuation); err != nil {
		return err
	}
	outcome.Gaps = a.survey.Gaps(outcome.Tables, *a.valuation)
	return a.checkSteady(outcome.Tables)
}

// surveyedFirst keeps the tables whose invalid records were known before the pattern started.
func (a *attempt) surveyedFirst(tables []string) []string {
	var known []string
	for _, r := range a.survey.Layout.Underneath(a.exposed(a.expected)) {
		if slices.Contains(tables, r.Name) {
			known = append(known, r.Name)
		}
	}
	return known
}

// inspect surveys tables, and makes sure that both the pattern and the survey have seen all of each.
func (a *attempt) inspect(tables []string) error {
	surveyErr := a.survey.Examine(tables)
	if errors.Is(surveyErr, survey.ErrStartOver) {
		a.expect(tables)
	}
	if _, failed := errors.AsType[*findings.PatternError](surveyErr); surveyErr != nil && (!failed || a.survey.Layout == nil) {
		return surveyErr
	}
	tables = a.survey.Consulted(tables)
	// A table that has been renamed or dropped fails the survey, and that is the better explanation.
	if err := a.checkSteady(tables); err != nil {
		return err
	}
	if surveyErr != nil {
		return surveyErr
	}
	return a.checkRowSecurity(tables)
}

// checkSteady returns [survey.ErrStartOver] if any of the tables is no longer the one that the snapshot has.
func (a *attempt) checkSteady(tables []string) error {
	now, err := a.sandbox.observer.PresentLayout(a.Ctx)
	if err != nil {
		return err
	}
	created, err := a.scannedSince(now)
	if err != nil {
		return err
	}
	tables = sqltext.Union(tables, created)
	if slices.Equal(a.survey.Layout.Versions(tables), now.Versions(tables)) {
		return nil
	}
	a.expect(tables)
	return survey.ErrStartOver
}

// scannedSince finds what [session.Reads] cannot: a table that is newer than the snapshot, read in a block that was rolled back.
func (a *attempt) scannedSince(now *survey.Layout) ([]string, error) {
	var created []string
	for oid, r := range now.ByOID {
		if a.survey.Layout.ByOID[oid] == nil {
			created = append(created, fmt.Sprintf("('%d'::pg_catalog.oid, %s)", oid, sqltext.Text(r.Name)))
		}
	}
	if len(created) == 0 || !a.InTransaction {
		return nil, nil
	}
	return session.QueryJSON[string](
		a.Conn,
		`SELECT pg_catalog.to_json(name) FROM (VALUES `+strings.Join(created, ", ")+`) AS created (oid, name)
		WHERE pg_catalog.pg_stat_get_xact_blocks_fetched(oid) OPERATOR(pg_catalog.>) 0`,
	)
}

// checkRowSecurity goes by the catalog. The setting row_security = off would raise an error too, but a pattern can change it.
func (a *attempt) checkRowSecurity(tables []string) error {
	isMeant := func(name string) bool { return slices.Contains(a.sandbox.rowFilters, name) }
	for _, r := range a.survey.Layout.Underneath(tables) {
		if r.RowSecurity && !slices.ContainsFunc(a.survey.Layout.Lineage(r), isMeant) {
			failure := findings.Errorf("%s has row-level security, which could hide records from the result without a trace", r.Name)
			failure.Hint = "If the filter is meant, add the table to the setting row_filters. Otherwise disable its row-level security."
			return failure
		}
	}
	return nil
}
