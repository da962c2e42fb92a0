// Package standin runs a pattern on something other than the real tables: empty copies of them, or views
// of some of their records. Rehearsal, record isolation and the disclosure check are all built on it.
package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Stage is a transaction in which the base schema's names lead to stand-ins in
// pg_temp, and a pattern can be run many times from the same start. A rehearsal's
// stand-ins are empty tables, and record isolation's are filtered views.
type Stage struct {
	*session.Transaction
	Catalog  Catalog
	StandIns map[string]bool
	// used are the tables and views that the pattern is known to read, where its stand-ins are filtered.
	used []string
	// showsPlaces means that the pattern reads records' tableoid and ctid, which a view has only as plain columns.
	showsPlaces bool
	// allowed are the withheld columns that this run may read.
	allowed []allowedColumn
	// Statements are the pattern's, redirected to the stand-ins.
	Statements []script.Statement
}

func NewStage(t *session.Transaction, patternRole string) (*Stage, error) {
	relations, err := ReadCatalog(t, patternRole)
	return &Stage{Transaction: t, Catalog: relations, StandIns: map[string]bool{}}, err
}

func Name(name string) string { return sqltext.Name("pg_temp", name) }

func (s *Stage) NamesExposed(name script.Name) bool {
	return s.Catalog[name.Object].Exposed() && (name.Schema == "" || name.Schema == s.Role.Schemas.Base)
}

// GrantSQL leaves a stand-in's owner only the right to read some of its columns,
// so that it refuses what the real relation would.
func GrantSQL(name string, columns []string) string {
	return fmt.Sprintf(
		"REVOKE ALL ON %s FROM CURRENT_USER; GRANT SELECT (%s) ON %[1]s TO CURRENT_USER;",
		Name(name),
		sqltext.Names(columns),
	)
}

// Open marks the start that each attempt goes back to. The stand-ins take the
// base schema's place on the search path, after the pattern's own objects.
func (s *Stage) Open(statements []script.Statement) error {
	s.Statements = slices.Clone(statements)
	for i, statement := range statements {
		s.Statements[i] = statement.Redirect(s.Role.Schemas.Base, s.StandIns)
	}
	return s.Exec(fmt.Sprintf("SET LOCAL search_path = %s, pg_temp, %s; SAVEPOINT attempt",
		sqltext.Name(s.Role.Schemas.Patterns), sqltext.Name(s.Role.Schemas.Base)))
}

// QueueRewind undoes the last attempt and then runs SQL of ours, which the next
// rewind undoes in turn. Plans go too, since they have the stand-ins' filters built in.
func (s *Stage) QueueRewind(then string) {
	s.Changed = ""
	s.SendOwn("ROLLBACK TO attempt; DEALLOCATE ALL; DISCARD PLANS; "+then, nil)
}

// Position returns the index of the statement that failed, or -1 if none had begun.
func (s *Stage) Position(failure *findings.PatternError) int {
	return slices.IndexFunc(s.Statements, func(statement script.Statement) bool {
		return statement.Script == failure.Script && statement.Number == failure.Statement
	})
}

func (s *Stage) Mentions(column string) bool {
	in := func(sql string) bool { return strings.Contains(strings.ToLower(sql), strings.ToLower(column)) }
	for _, name := range s.used {
		if in(s.Catalog[name].Definition) {
			return true
		}
	}
	for _, statement := range s.Statements {
		if in(statement.Text) {
			return true
		}
	}
	return false
}
