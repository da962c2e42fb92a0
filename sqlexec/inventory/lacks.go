package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
)

const lacksPack = "lacks the pack "

// Lacks says, in sentences about the carrier, what a pattern needs and its store does not list.
// It goes by the text of the SQL, so it cannot see a name that the pattern builds as it runs.
func Lacks(store *messages.Store, pattern *messages.Pattern) []string {
	used := usesOf(pattern)
	lacks := lackingVersions(store, pattern.Requires)
	tables := slices.Clone(store.Tables)
	var functions []string
	for _, pack := range store.Packs {
		tables = append(tables, pack.Tables...)
		for _, rule := range pack.Rules {
			functions = append(functions, rule.Function)
		}
	}
	// A required pack that is missing has been named, and all of its tables and rules would bury that.
	isNamed := func(pack string) bool { return slices.Contains(lacks, lacksPack+pack) }
	for _, name := range used.tables {
		if _, pack := shippedTable(name); !isNamed(pack) {
			lacks = append(lacks, lackingOfTable(store, tables, name, used)...)
		}
	}
	for _, pack := range packs.Shipped() {
		if isNamed(pack.Name) {
			continue
		}
		for _, rule := range pack.Rules {
			if slices.Contains(used.functions, rule.Function) && !slices.Contains(functions, rule.Function) {
				lacks = append(lacks, fmt.Sprintf("lacks the rule %s, of the pack %s", rule.Function, pack.Name))
			}
		}
	}
	return lacks
}

func lackingVersions(store *messages.Store, required messages.Requirements) (lacks []string) {
	if required.HDS != "" && !satisfies(store.HDSVersion, required.HDS) {
		lacks = append(lacks, fmt.Sprintf("has HDS %s, and the pattern requires %s", store.HDSVersion, required.HDS))
	}
	for _, name := range slices.Sorted(maps.Keys(required.Packs)) {
		at := slices.IndexFunc(store.Packs, func(pack messages.StorePack) bool { return pack.Name == name })
		switch {
		case at < 0 && (store.OwnListed || slices.Contains(packs.ShippedNames, name)):
			lacks = append(lacks, lacksPack+name)
		case at < 0:
			lacks = append(lacks, "may lack the pack "+name+": it does not list its own")
		case !satisfies(store.Packs[at].Version, required.Packs[name]):
			lacks = append(lacks, fmt.Sprintf("has %s %s, and the pattern "+
				"requires %s", name, store.Packs[at].Version, required.Packs[name]))
		}
	}
	return lacks
}

func satisfies(version, versionRange string) bool {
	constraint, rangeErr := semver.NewConstraint(versionRange)
	parsed, err := semver.NewVersion(version)
	return rangeErr == nil && err == nil && constraint.Check(parsed)
}

func lackingOfTable(store *messages.Store, tables []messages.StoreTable, name string, used uses) (lacks []string) {
	shipped, pack := shippedTable(name)
	at := slices.IndexFunc(tables, func(table messages.StoreTable) bool { return table.Name == name })
	switch {
	case at < 0 && shipped != nil:
		return []string{fmt.Sprintf("lacks or does not expose the table %s, of the pack %s", name, pack)}
	case at < 0 && store.OwnListed:
		return []string{"lacks or does not expose the table " + name}
	case at < 0:
		return []string{"may lack the table " + name + ": it does not list its own"}
	case shipped == nil:
		return nil
	}
	for _, column := range shipped.Columns {
		isExposed := slices.ContainsFunc(tables[at].Columns, func(c messages.Column) bool { return c.Name == column.Name })
		if !isExposed && slices.Contains(used.names, column.Name) {
			lacks = append(lacks, fmt.Sprintf("withholds %s.%s, which the pattern names", name, column.Name))
		}
	}
	return lacks
}

// uses are the tables and functions that a pattern takes from the store, and all the names in its SQL.
type uses struct{ tables, functions, names []string }

func usesOf(pattern *messages.Pattern) (used uses) {
	site := script.Site{BaseSchema: hds.DefaultSchemas.Base, PatternSchema: hds.DefaultSchemas.Patterns}
	var own []string
	for _, statement := range script.Statements(pattern, site) {
		if statement.Script == script.Explain || statement.Script == script.Teardown {
			continue // A run goes without them.
		}
		tables, defined, names := statement.Tables(site.BaseSchema)
		functions, function := statement.Functions()
		used.tables = append(used.tables, tables...)
		used.functions = append(used.functions, functions...)
		used.names = append(used.names, names...)
		own = append(append(own, defined...), function)
	}
	isOwn := func(name string) bool { return slices.Contains(own, name) }
	used.tables = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(used.tables, isOwn))))
	used.functions = slices.DeleteFunc(used.functions, isOwn)
	return used
}
