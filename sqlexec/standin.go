package sqlexec

import (
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/script"
)

// stage is a transaction in which the base schema's names lead to stand-ins in
// pg_temp, and a pattern can be run many times from the same start. A rehearsal's
// stand-ins are empty tables, and record isolation's are filtered views.
type stage struct {
	*transaction
	catalog  catalog
	standIns map[string]bool
	// used are the tables and views that the pattern is known to read, where its stand-ins are filtered.
	used []string
	// statements are the pattern's, redirected to the stand-ins.
	statements []script.Statement
}

func newStage(t *transaction, patternRole string) (*stage, error) {
	relations, err := t.readCatalog(patternRole)
	return &stage{transaction: t, catalog: relations, standIns: map[string]bool{}}, err
}

func standInName(name string) string { return quoteName("pg_temp", name) }

func (s *stage) namesExposed(name script.Name) bool {
	return s.catalog[name.Object].exposed() && (name.Schema == "" || name.Schema == s.role.schemas.Base)
}

// grantSQL leaves a stand-in's owner only the right to read some of its columns,
// so that it refuses what the real relation would.
func grantSQL(name string, columns []string) string {
	return fmt.Sprintf("REVOKE ALL ON %s FROM CURRENT_USER; GRANT SELECT (%s) ON %[1]s TO CURRENT_USER;", standInName(name), quoteNames(columns))
}

// open marks the start that each attempt goes back to. The stand-ins take the
// base schema's place on the search path, after the pattern's own objects.
func (s *stage) open(statements []script.Statement) error {
	s.statements = slices.Clone(statements)
	for i, statement := range statements {
		s.statements[i] = statement.Redirect(s.role.schemas.Base, s.standIns)
	}
	return s.exec(fmt.Sprintf("SET LOCAL search_path = %s, pg_temp, %s; SAVEPOINT attempt",
		quoteName(s.role.schemas.Patterns), quoteName(s.role.schemas.Base)))
}

// queueRewind undoes the last attempt and then runs SQL of ours, which the next
// rewind undoes in turn. Plans go too, since they have the stand-ins' filters built in.
func (s *stage) queueRewind(then string) {
	s.changed = ""
	s.sendOwn("ROLLBACK TO attempt; DEALLOCATE ALL; DISCARD PLANS; "+then, nil)
}

// position returns the index of the statement that failed, or -1 if none had begun.
func (s *stage) position(failure *PatternError) int {
	return slices.IndexFunc(s.statements, func(statement script.Statement) bool {
		return statement.Script == failure.Script && statement.Number == failure.Statement
	})
}
