package sqlexec

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

//go:embed sql/relations.sql
var relationsSQL string

// relation is a table or view of the base schema.
type relation struct {
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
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

type column struct {
	Name string `json:"name"`
	// Type is the nearest built-in type, which a role with no right to the base schema can name.
	Type    string `json:"type"`
	Exposed bool   `json:"exposed"`
}

// catalog holds the base schema's relations by name.
type catalog map[string]relation

// readCatalog must run before a pattern or after its rollback. It leaves the
// transaction with only Postgres's catalog on its search path.
func (t *transaction) readCatalog(patternRole string) (catalog, error) {
	relations, err := queryJSON[relation](t.session, fmt.Sprintf(relationsSQL, quoteText(patternRole), quoteText(t.role.schemas.Base)))
	byName := make(catalog, len(relations))
	for _, r := range relations {
		byName[r.Name] = r
	}
	return byName, err
}

// exposed returns the relations that patterns may read, by name.
func (c catalog) exposed() []relation {
	var exposed []relation
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if c[name].exposed() {
			exposed = append(exposed, c[name])
		}
	}
	return exposed
}

// withSources adds all that a view reads to names, and each after its own sources.
func (c catalog) withSources(names []string) []string {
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

// refused returns the relation that a lack of privilege is about. Postgres ends
// its message with the name.
func (c catalog) refused(failure *PatternError) (relation, bool) {
	if failure.SQLState == insufficientPrivilege {
		for rest, more := failure.Message, true; more; _, rest, more = strings.Cut(rest, " ") {
			if r, found := c[rest]; found {
				return r, true
			}
		}
	}
	return relation{}, false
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

// exposureHint explains a refusal for which Postgres names only the table.
func (r relation) exposureHint() string {
	switch withheld := r.columnNames(false); {
	case !r.exposed():
		return fmt.Sprintf("%s is not exposed to patterns. The carrier can change that with datacall expose.", r.Name)
	case len(withheld) > 0:
		return clip(fmt.Sprintf("Patterns can only read %s, and these of its columns are withheld: %s. "+
			"Name the others instead of using *.", r.Name, strings.Join(withheld, ", ")))
	}
	return fmt.Sprintf("Patterns can only read %s.", r.Name)
}
