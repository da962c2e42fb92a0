package findings

import (
	"fmt"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
)

// Rehearsal is what a pattern did on empty tables. It holds no row of the HDS, but
// does tell what the carrier has and withholds, so it stays with the carrier. Its
// lists are never nil.
type Rehearsal struct {
	// ParsedOnly means that no query and no code was run or planned: see [Sandbox.Describe].
	ParsedOnly bool `json:"parsed_only"`
	// Finished means that every statement was dealt with, if need be with its withheld
	// columns allowed. Otherwise the lists may be incomplete, and Notes says why.
	Finished bool `json:"finished"`
	// Problems would fail the real run too, unless a hint says otherwise.
	Problems   []*PatternError    `json:"problems"`
	Statements []script.Statement `json:"statements"`
	// Tables are the exposed tables and views that the pattern reads, with those behind the views.
	Tables []string `json:"tables"`
	// Columns are those of them that parsing shows it to read, as table.column. A rehearsal that runs has none.
	Columns []string `json:"columns,omitempty"`
	// MissingTables do not exist, or are not exposed.
	MissingTables []string `json:"missing_tables"`
	// WithheldColumns are those that the pattern needs, as table.column.
	WithheldColumns []string `json:"withheld_columns"`
	// Rules are the ids of the rules whose functions the pattern calls.
	Rules []string `json:"rules"`
	// RuleDefinitions are those rules as the HDS had them, the simpler ones first.
	RuleDefinitions []packs.Rule   `json:"rule_definitions,omitempty"`
	Sets            []RehearsedSet `json:"sets"`
	Notes           []string       `json:"notes"`
}

// RehearsedSet is a result set that the pattern would return.
type RehearsedSet struct {
	// Name is empty unless the pattern's results give one.
	Name    string            `json:"name,omitempty"`
	Columns []messages.Column `json:"columns"`
}

// OK reports that the rehearsal found nothing that would fail the real run.
func (r *Rehearsal) OK() bool { return len(r.Problems) == 0 }

func (r *Rehearsal) Notef(format string, args ...any) {
	r.Notes = append(r.Notes, Clip(fmt.Sprintf(format, args...)))
}
