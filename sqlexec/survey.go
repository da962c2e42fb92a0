package sqlexec

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
)

// survey is what the observer has learnt of the HDS in one snapshot.
type survey struct {
	observer *observer
	ctx      context.Context
	// snapshot is the run's, as exported. A survey without one can look only once.
	snapshot string

	// These are read at the first look.
	layout   *layout
	routines string
	own      map[string]edits.Table
	nils     []edits.NilPeriod

	tables map[*placed]*surveyedTable
	// unsaved are the answers to store once the look is over.
	unsaved []savedAnswer
}

// surveyedTable is a table with all of its partitions.
type surveyedTable struct {
	*placed
	// source is its name in SQL.
	source     string
	definition edits.Table
	nils       []edits.NilPeriod

	state DataState
	// records is known only with the state.
	records int64
	// profile is nil until the table has been surveyed.
	profile *profile
	// showsPeriod is false for a period column that is withheld, whose months must not leave.
	showsPeriod bool
}

func (s *survey) look(read func(*pgx.Conn) error) error {
	err := s.observer.look(s.ctx, s.snapshot, func(conn *pgx.Conn) error {
		if s.layout == nil {
			if err := s.readDefinitions(conn); err != nil {
				return err
			}
		}
		return read(conn)
	})
	s.saveAnswers()
	return err
}

func (s *survey) readDefinitions(conn *pgx.Conn) error {
	found, err := s.observer.readLayout(s.ctx, conn)
	if err != nil {
		return err
	}
	if err := conn.QueryRow(s.ctx, routinesStateSQL).Scan(&s.routines); err != nil {
		return err
	}
	stored, err := s.observer.canReadLedger(s.ctx, conn)
	if err != nil {
		return err
	}
	if stored {
		if s.own, err = edits.Own(s.ctx, conn); err != nil {
			return err
		}
		if s.nils, err = edits.NilPeriods(s.ctx, conn); err != nil {
			return err
		}
	}
	s.layout, s.tables = found, map[*placed]*surveyedTable{}
	return nil
}

func (s *survey) table(r *placed) *surveyedTable {
	if s.tables[r] == nil {
		lineage := s.layout.lineage(r)
		s.tables[r] = &surveyedTable{
			placed:     r,
			source:     quoteName(s.observer.base, r.Name),
			definition: edits.Merge(s.own, lineage),
			nils:       slices.DeleteFunc(slices.Clone(s.nils), func(p edits.NilPeriod) bool { return !slices.Contains(lineage, p.Table) }),
		}
	}
	return s.tables[r]
}

func (s *survey) tablesOf(relations []*placed) []*surveyedTable {
	var tables []*surveyedTable
	for _, r := range relations {
		if r.InBase {
			tables = append(tables, s.table(r))
		}
	}
	return tables
}

// direct is the tables whose records a read of the named relations sees.
func (s *survey) direct(names []string) []*surveyedTable {
	return s.tablesOf(s.layout.tops(s.layout.underneath(names)))
}

// subjects are the direct tables, and those behind materialized views, whose faults have been copied into these.
func (s *survey) subjects(names []string) []*surveyedTable {
	behind := s.layout.storedFrom(s.layout.underneath(names))
	behind = slices.DeleteFunc(behind, func(r *placed) bool { return len(s.table(r).definition.Rejecting()) == 0 })
	return append(s.direct(names), s.tablesOf(behind)...)
}

// examine surveys the tables that have not been yet.
func (s *survey) examine(names []string) error {
	unseen := func(t *surveyedTable) bool { return t.profile == nil }
	if s.layout != nil && !slices.ContainsFunc(s.subjects(names), unseen) {
		return nil
	}
	return s.look(func(conn *pgx.Conn) error {
		for _, table := range s.subjects(names) {
			if !unseen(table) {
				continue
			}
			if err := table.readState(s.ctx, conn); err != nil {
				return err
			}
			if err := s.readProfile(conn, table); err != nil {
				return err
			}
		}
		return nil
	})
}

// minRecordsToSave is about where a scan costs more than keeping its answer.
const minRecordsToSave = 10_000

// savedAnswer is a row of the ledger's table_answers.
type savedAnswer struct {
	table    string
	question messages.Digest
	state    DataState
	answer   []byte
}

// answer runs a query that scans one table for one JSON value, unless the ledger
// has its answer for this very state. So edits are evaluated once for each change
// of a table, and not once for each call.
func answer[T any](s *survey, conn *pgx.Conn, table *surveyedTable, sql string) (found T, err error) {
	// An edit may depend on today's date.
	const savedSQL = `SELECT answer FROM datacall.table_answers
		WHERE (table_name, question, state) = ($1, $2, $3) AND day = current_date`
	saved := savedAnswer{table: table.Name, question: messages.DigestOf([]byte(s.routines + sql)), state: table.state}
	worthSaving := table.records >= minRecordsToSave && s.observer.seesLedger.Load()
	if worthSaving {
		err := conn.QueryRow(s.ctx, savedSQL, saved.table, saved.question, saved.state).Scan(&saved.answer)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return found, err
		}
	}
	if saved.answer == nil {
		if err := conn.QueryRow(s.ctx, sql, pgx.QueryExecModeExec).Scan(&saved.answer); err != nil {
			return found, err
		}
		if worthSaving {
			s.unsaved = append(s.unsaved, saved)
		}
	}
	err = json.Unmarshal(saved.answer, &found)
	return found, err
}

// saveAnswers ignores failures, after which the next run only scans again.
func (s *survey) saveAnswers() {
	for _, saved := range s.unsaved {
		_, _ = s.observer.pool.Exec(s.ctx, `WITH outdated AS (
				DELETE FROM datacall.table_answers WHERE table_name = $1 AND question <> $2 AND (state <> $3 OR day < current_date))
			INSERT INTO datacall.table_answers VALUES ($1, $2, $3, current_date, $4)
			ON CONFLICT (table_name, question) DO UPDATE SET (state, day, answer) = ($3, current_date, $4)`,
			saved.table, saved.question, saved.state, saved.answer)
	}
	s.unsaved = nil
}
