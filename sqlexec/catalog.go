package sqlexec

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed sql/relations.sql
var relationsSQL string

// relation is a table or view of the base schema.
type relation struct {
	OID     uint32   `json:"oid"`
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
	// Locatable means that patterns may read each record's tableoid and ctid.
	Locatable bool `json:"locatable"`
	// Key is the primary key, or else a unique one that has no nulls.
	Key []string `json:"key"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// BuiltinType is the nearest type that a role with no right to the base schema can name.
	BuiltinType string `json:"builtin_type"`
	Exposed     bool   `json:"exposed"`
}

// relations must run before a pattern or after its rollback.
func (t *transaction) relations(patternRole string) ([]relation, error) {
	return queryJSON[relation](t.session, fmt.Sprintf(relationsSQL, quoteText(patternRole), quoteText(t.role.schemas.Base)))
}

func (r relation) columnNames(exposed bool) []string {
	var names []string
	for _, c := range r.Columns {
		if c.Exposed == exposed {
			names = append(names, c.Name)
		}
	}
	return names
}

func (r relation) exposed() bool {
	return slices.ContainsFunc(r.Columns, func(c column) bool { return c.Exposed })
}

// hintAtExposure explains a refusal for which Postgres names only the table.
func hintAtExposure(failure *PatternError, relations []relation) {
	if failure.SQLState != insufficientPrivilege || failure.Hint != "" {
		return
	}
	for _, r := range relations {
		if !strings.HasSuffix(failure.Message, " "+r.Name) {
			continue
		}
		switch withheld := r.columnNames(false); {
		case !r.exposed():
			failure.Hint = fmt.Sprintf("%s is not exposed to patterns. The carrier can change that with datacall expose.", r.Name)
		case len(withheld) > 0:
			failure.Hint = clip(fmt.Sprintf("Patterns can only read %s, and these of its columns are withheld: %s. "+
				"Name the others instead of using *.", r.Name, strings.Join(withheld, ", ")))
		default:
			failure.Hint = fmt.Sprintf("Patterns can only read %s.", r.Name)
		}
	}
}
