// Package survey reads the tables behind a result, in the run's own snapshot: whether they are whole,
// which records break edits, which months they have, and whether they have changed since.
//
// An [Observer] does this on connections that no pattern has touched.
package survey

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Survey is what the observer has learnt of the HDS in one snapshot.
type Survey struct {
	observer *Observer
	ctx      context.Context
	// Snapshot is the run's, as exported. A survey without one can look only once.
	Snapshot string

	// These are read at the first look.
	Layout      *Layout
	routines    string
	definitions edits.Definitions
	nils        []edits.NilPeriod

	tables map[*Relation]*Table
	tied   tied
	// unsaved are the answers to store once the look is over.
	unsaved []savedAnswer
}

// Table is a table with all of its partitions.
type Table struct {
	*Relation
	// Source is its name in SQL.
	Source     string
	Definition edits.Table
	nils       []edits.NilPeriod

	state DataState
	// stateRead tells a state that cannot be known from one that has not been read.
	stateRead bool
	// shape is the state less the records. It, records and writes are known only with the state.
	shape   DataState
	records int64
	writes  writes
	// examined is set once the table has its profile, and has been tied to the books.
	examined bool
	// Profile is nil until the table has been surveyed.
	Profile *profile
	// showsPeriod is false for a period column that is withheld, whose months must not leave.
	showsPeriod bool
	// bookColumns has the names in SQL of those that the table has.
	bookColumns book
}

func (s *Survey) Look(read func(*pgx.Conn) error) error {
	err := s.observer.look(s.ctx, s.Snapshot, func(conn *pgx.Conn) error {
		if s.Layout == nil {
			if err := s.readDefinitions(conn); err != nil {
				return err
			}
		}
		return read(conn)
	})
	s.saveAnswers()
	return err
}

func (s *Survey) readDefinitions(conn *pgx.Conn) error {
	found, err := s.observer.readLayout(s.ctx, conn)
	if err != nil {
		return err
	}
	var documents string
	if err := conn.QueryRow(s.ctx, routinesStateSQL).Scan(&s.routines, &documents); err != nil {
		return err
	}
	s.definitions, err = s.observer.publicDefinitions(s.ctx, conn, documents)
	if err != nil {
		return err
	}
	stored, err := s.observer.canReadLedger(s.ctx, conn)
	if err != nil {
		return err
	}
	if stored {
		s.definitions.Own, err = registry.Own(s.ctx, conn)
		if err != nil {
			return err
		}
		s.nils, err = registry.NilPeriods(s.ctx, conn)
		if err != nil {
			return err
		}
	}
	s.Layout, s.tables = found, map[*Relation]*Table{}
	return nil
}

func (s *Survey) Table(r *Relation) *Table {
	if s.tables[r] == nil {
		lineage := s.Layout.Lineage(r)
		s.tables[r] = &Table{
			Relation:   r,
			Source:     sqltext.Name(s.observer.base, r.Name),
			Definition: s.definitions.Merge(lineage...),
			nils:       slices.DeleteFunc(slices.Clone(s.nils), func(p edits.NilPeriod) bool { return !slices.Contains(lineage, p.Table) }),
		}
	}
	return s.tables[r]
}

func (s *Survey) tablesOf(relations []*Relation) []*Table {
	var tables []*Table
	for _, r := range relations {
		if r.InBase {
			tables = append(tables, s.Table(r))
		}
	}
	return tables
}

// Direct is the tables whose records a read of the named relations sees.
func (s *Survey) Direct(names []string) []*Table {
	return s.tablesOf(s.Layout.tops(s.Layout.Underneath(names)))
}

// audited are the direct tables, and those behind materialized views, whose faults have been copied into these.
func (s *Survey) audited(names []string) []*Table {
	behind := s.Layout.storedFrom(s.Layout.Underneath(names))
	behind = slices.DeleteFunc(behind, func(r *Relation) bool { return len(s.Table(r).Definition.Rejecting()) == 0 })
	return append(s.Direct(names), s.tablesOf(behind)...)
}

// deciding is a table, and those that its rejecting edits look in. Together they decide which of its records are valid.
func (s *Survey) deciding(table *Table) []*Table {
	return append([]*Table{table}, s.tablesOf(s.Layout.Named(table.Definition.LooksIn()))...)
}

// Consulted adds to names the tables that their rejecting edits look in, which must be as whole as they are.
func (s *Survey) Consulted(names []string) []string {
	for _, table := range s.audited(names) {
		names = sqltext.Union(names, table.Definition.LooksIn())
	}
	return names
}

// Examine surveys the tables that have not been yet.
func (s *Survey) Examine(names []string) error {
	unseen := func(t *Table) bool { return !t.examined }
	if s.Layout != nil && !slices.ContainsFunc(s.audited(names), unseen) {
		return nil
	}
	return s.Look(func(conn *pgx.Conn) error {
		for _, table := range s.audited(names) {
			if !unseen(table) {
				continue
			}
			progress.Step(s.ctx, "checking the edits and months of %s", table.Name)
			if err := s.readStates(conn, table); err != nil {
				return err
			}
			if err := s.readProfile(conn, table); err != nil {
				return err
			}
			if err := s.tie(conn, table); err != nil {
				return err
			}
			table.examined = true
		}
		return nil
	})
}
