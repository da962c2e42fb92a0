// Package isolation finds the records that a pattern fails on, and finishes its run without those that are at fault.
package isolation

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// isolation finishes a run without the source records that are to be left out.
//
// Edits point straight at most of them. For the rest, a search finds suspects:
// records on which the pattern fails with no others of their table. Such a
// suspect stands only if the whole run passes without the suspects, and fails
// with that one added back.
type isolation struct {
	*standin.Stage
	task   Task
	survey *survey.Survey
	// tables are those that have a filtered stand-in.
	tables   []*standin.Table
	suspects []suspect
	// cleared are the IDs of records that fail only when others are filtered away.
	cleared map[string]bool
}

// Task is a run that is to be finished without some records.
type Task struct {
	Pattern    *messages.Pattern
	Statements []script.Statement
	Limits     session.Limits
	// Decided are the valid records that a person has allowed it to leave out.
	Decided findings.LeaveOut
	// Allow are withheld columns that it may read, as table.column.
	Allow []string
	Sink  session.Sink
	// Tables are those that the pattern is known to read. They must have been surveyed.
	Tables []string
	// Failure is the data error to look into. Without one, only invalid records are left out.
	Failure *findings.PatternError
}

// Result describes a result that the sink has taken whole.
type Result struct {
	Tables   []string
	Excluded []findings.ExcludedRecord
	Amounts  []findings.Amount
	// Skipped are the IDs of the excluded source records.
	Skipped []string
}

func New(task Task, surveyed *survey.Survey) *isolation {
	return &isolation{task: task, survey: surveyed, cleared: map[string]bool{}}
}

type suspect struct {
	standin.Record
	// invalid means that it is known to break a rejecting edit, and needs no more proof.
	invalid bool
	// cause is the error that the record brings about, unless it is invalid.
	cause *findings.PatternError
	// partners are the records of other tables that it fails together with, where
	// nothing tells which of them is at fault.
	partners []standin.Record
}

// Finish gives the sink the result. If no records can be left out, the error is a [Verdict].
func (iso *isolation) Finish(t *session.Transaction) (*Result, error) {
	result, err := iso.runUntilConfirmed(t)
	// The pattern's errors are PatternErrors by now, so this is from SQL of ours.
	raised, fromServer := err.(*pgconn.PgError) //nolint:errorlint // A sink's error is wrapped.
	if fromServer && !fault.IsFatal(raised) && !fault.Passes(raised) {
		return nil, standin.Verdict("its tables could not be searched (" + findings.Clip(raised.Message) + ")")
	}
	return result, err
}

func (iso *isolation) runUntilConfirmed(t *session.Transaction) (*Result, error) {
	if err := iso.setUp(t); err != nil {
		return nil, err
	}
	if err := iso.suspectInvalid(); err != nil {
		return nil, err
	}
	searchFirst := len(iso.suspects) == 0 && iso.task.Failure != nil
	for {
		if searchFirst {
			if err := newSearch(iso).find(); err != nil {
				return nil, err
			}
		}
		result, err := iso.runWithoutSuspects()
		next := session.RaisedByPostgres(err)
		searchFirst = next.IsDataError()
		if searchFirst {
			iso.task.Failure = next
			continue
		}
		if next != nil && iso.task.Failure == nil {
			next.Hint = strings.TrimSpace(next.Hint + " The pattern ran on views of its tables.")
		}
		if err != nil {
			return nil, err
		}
		confirmed, err := iso.confirm()
		if err != nil {
			return nil, err
		}
		if confirmed {
			return result, iso.addExcluded(result)
		}
	}
}

func (iso *isolation) setUp(t *session.Transaction) (err error) {
	iso.Stage, err = standin.NewStage(t, t.Role.Config.User)
	if err != nil {
		return err
	}
	if err := iso.Allow(iso.survey, iso.task.Allow); err != nil {
		return err
	}
	iso.tables, err = iso.Filter(iso.task.Tables, iso.task.Statements)
	if err != nil {
		return err
	}
	return iso.Open(iso.task.Statements)
}

func (iso *isolation) surveyed(table *standin.Table) *survey.Table {
	return iso.survey.Table(iso.survey.Layout.ByName[table.Name])
}

// suspectInvalid takes the records that break a rejecting edit: all of them for a
// pattern that asks for that, and otherwise those on which it fails.
func (iso *isolation) suspectInvalid() error {
	validOnly := iso.task.Pattern.ValidOnly
	room := int64(iso.task.Limits.Excluded)
	var invalid []standin.Record
	for _, table := range iso.survey.Direct(iso.task.Tables) {
		count := table.Profile.Invalid()
		at := slices.IndexFunc(iso.tables, func(filtered *standin.Table) bool { return filtered.Name == table.Name })
		switch {
		case count == 0:
			continue
		case validOnly && count > room:
			return standin.Verdict(
				fmt.Sprintf("more records break a rejecting edit than the limit of %d, and `datacall edits check` lists them",
					iso.task.Limits.Excluded),
			)
		case validOnly && at < 0:
			return standin.Verdict(table.Name + " cannot be filtered")
		case count > room || at < 0:
			continue // The search finds those that matter.
		}
		room -= count
		records, err := iso.survey.InvalidRecords(table)
		if err != nil {
			return err
		}
		for _, place := range records {
			invalid = append(invalid, standin.Record{Location: place, Table: iso.tables[at]})
		}
	}
	if !validOnly && len(invalid) > 0 {
		failing, err := newSearch(iso).failingAlone(invalid)
		if err != nil {
			return err
		}
		invalid = failing
	}
	for _, r := range invalid {
		iso.suspects = append(iso.suspects, suspect{Record: r, invalid: true})
	}
	return nil
}

func (iso *isolation) suspected() []standin.Record {
	records := make([]standin.Record, len(iso.suspects))
	for i, s := range iso.suspects {
		records[i] = s.Record
	}
	return records
}

// nothing selects no record, and everything all but the suspects.
func (iso *isolation) nothing() standin.Selection { return standin.Selection{Skipped: iso.suspected()} }

func (iso *isolation) everything() standin.Selection {
	all := iso.nothing()
	all.Extents = make(map[*standin.Table]standin.Extent, len(iso.tables))
	for _, table := range iso.tables {
		all.Extents[table] = standin.AllRecords
	}
	return all
}

// probe runs the first statements on a selection and returns the data error that
// it brings about. Another error says nothing about the records, and counts as a pass.
func (iso *isolation) probe(on standin.Selection, statements int) (*findings.PatternError, error) {
	iso.QueueRewind(on.SQL())
	err := iso.Play(iso.Statements[:statements], nil, nil)
	failure := session.RaisedByPostgres(err)
	if failure == nil {
		return nil, err
	}
	if !failure.IsDataError() {
		failure = nil
	}
	return failure, nil
}

func (iso *isolation) runWithoutSuspects() (*Result, error) {
	if err := session.SinkError(iso.task.Sink.Restart()); err != nil {
		return nil, err
	}
	iso.QueueRewind(iso.everything().SQL())
	out := &session.Output{Sink: iso.task.Sink, Limits: iso.task.Limits, Specs: iso.task.Pattern.Results}
	var scanned session.Reads
	err := iso.Play(iso.Statements, out, func() {
		iso.QueueSnapshotCheck()
		scanned.QueueScanned(iso.Transaction)
	})
	if err != nil {
		return nil, err
	}
	// Every table and view is locked by now, so only the scans and the text tell which were read.
	tables := scanned.In(iso.Role.Schemas.Base)
	for _, statement := range iso.Statements {
		for _, source := range statement.Sources() {
			if iso.NamesExposed(source) {
				tables = append(tables, source.Object)
			}
		}
	}
	tables = iso.Catalog.WithSources(tables)
	slices.Sort(tables)
	return &Result{Tables: tables, Excluded: out.Excluded}, out.Finish()
}
