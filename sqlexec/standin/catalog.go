package standin

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

//go:embed relations.sql
var relationsSQL string

// Relation is a table or view of the base schema.
type Relation struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	// Locatable means that patterns may read each record's tableoid and ctid.
	Locatable bool `json:"locatable"`
	// Key is the primary key, or else a unique one that has no nulls.
	Key         []string `json:"key"`
	HasChildren bool     `json:"has_children"`
	RowSecurity bool     `json:"row_security"`
	// Top is the name of the whole table, for a partition, and otherwise Name.
	Top    string `json:"top"`
	IsView bool   `json:"is_view"`
	// Sources are what a view reads in the base schema.
	Sources []string `json:"sources"`
	// Definition is a view's query. It is read only where needed, since that locks the view's tables.
	Definition string `json:"-"`
}

type Column struct {
	Name string `json:"name"`
	// Type is the nearest built-in type, which a role with no right to the base schema can name.
	Type    string `json:"type"`
	Exposed bool   `json:"exposed"`
}

// Catalog holds the base schema's relations by name.
type Catalog map[string]Relation

// ReadCatalog must run before a pattern or after its rollback. It leaves the
// transaction with only Postgres's catalog on its search path.
func ReadCatalog(t *session.Transaction, patternRole string) (Catalog, error) {
	relations, err := session.QueryJSON[Relation](
		t.Conn,
		fmt.Sprintf(relationsSQL, sqltext.Text(patternRole), sqltext.Text(t.Role.Schemas.Base)),
	)
	byName := make(Catalog, len(relations))
	for _, r := range relations {
		byName[r.Name] = r
	}
	return byName, err
}

// Exposed returns the relations that patterns may read, by name.
func (c Catalog) Exposed() []Relation {
	var exposed []Relation
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if c[name].Exposed() {
			exposed = append(exposed, c[name])
		}
	}
	return exposed
}

// WithSources adds all that a view reads to names, and each after its own sources.
func (c Catalog) WithSources(names []string) []string {
	ordered := []string{}
	seen := map[string]bool{}
	var add func(names []string)
	add = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				add(c[name].Sources)
				ordered = append(ordered, name)
			}
		}
	}
	add(names)
	return ordered
}

// Refused returns the relation that a lack of privilege is about. Postgres ends
// its message with the name.
func (c Catalog) Refused(failure *findings.PatternError) (Relation, bool) {
	if failure.SQLState == fault.InsufficientPrivilege {
		for rest, more := failure.Message, true; more; _, rest, more = strings.Cut(rest, " ") {
			if r, found := c[rest]; found {
				return r, true
			}
		}
	}
	return Relation{}, false
}

func (r Relation) ColumnNames(exposed bool) []string {
	var names []string
	for _, c := range r.Columns {
		if c.Exposed == exposed {
			names = append(names, c.Name)
		}
	}
	return names
}

func (r Relation) Exposed() bool {
	return slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Exposed })
}

// ExposureHint explains a refusal for which Postgres names only the table.
func (r Relation) ExposureHint() string {
	switch withheld := r.ColumnNames(false); {
	case !r.Exposed():
		return fmt.Sprintf("%s is not exposed to patterns. The carrier can change that with datacall expose.", r.Name)
	case len(withheld) > 0:
		return findings.Clip(fmt.Sprintf("Patterns can only read %s, and these of its columns are withheld: %s. "+
			"Name the others instead of using *.", r.Name, strings.Join(withheld, ", ")))
	}
	return fmt.Sprintf("Patterns can only read %s.", r.Name)
}
