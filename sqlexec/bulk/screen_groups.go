package bulk

import (
	"regexp"
	"slices"

	"github.com/datacall/datacall/sqlexec/edits"
)

// screenedTarget is how a target's rows are screened.
type screenedTarget struct {
	groups []*editGroup
	// width is how many of a row's values must be split off.
	width int
}

// editGroup is edits that some columns' values decide together.
type editGroup struct {
	edits []edits.Edit
	parts []part
	// absent are the columns that the edits read and that no row fills, which are null.
	absent []*Column
	// known is nil for a combination that passes, and fresh has those that are yet to be judged.
	known map[uint64]*combination
	fresh []*combination
}

// part is a column that a group reads.
type part struct {
	*Column
	// place is among a row's values.
	place int
	// signOnly is set for a number that is only ever compared with zero, so that all amounts are one of three.
	signOnly bool
}

// screenTarget returns nil if the table has no edits, or if a row's values alone do not decide them all.
func screenTarget(t *Target) *screenedTarget {
	if len(t.Table.Edits) == 0 || t.Table.Triggers || t.Mode == Agree {
		return nil
	}
	var groups []*editGroup
	for _, edit := range t.Table.Edits {
		group := groupOf(t, edit)
		if group == nil {
			return nil
		}
		groups = append(groups, group)
	}
	// The widest come first, and take in those whose columns they have.
	slices.SortStableFunc(groups, func(a, b *editGroup) int { return len(b.parts) - len(a.parts) })
	screened := new(screenedTarget)
	for _, group := range groups {
		screened.add(group)
	}
	return screened
}

func (s *screenedTarget) add(group *editGroup) {
	for _, wider := range s.groups {
		if wider.decides(group) {
			wider.edits = append(wider.edits, group.edits...)
			wider.absent = append(wider.absent, group.absent...)
			return
		}
	}
	s.groups = append(s.groups, group)
	for _, p := range group.parts {
		s.width = max(s.width, p.place+1)
	}
}

func groupOf(t *Target, edit edits.Edit) *editGroup {
	group := &editGroup{edits: []edits.Edit{edit}, known: map[uint64]*combination{}}
	for _, name := range t.Table.columnsIn(edit.Check) {
		column, place := t.Table.Column(name), slices.Index(t.Columns, name)
		staysNull := t.Mode == Insert && column.Default == "" && !column.Computed && !slices.Contains(t.written(), name)
		switch {
		case !column.Parsed:
			return nil
		case place >= 0:
			group.parts = append(group.parts, part{column, place, t.Table.onlySignMatters(edit.Check, column)})
		case staysNull:
			group.absent = append(group.absent, column)
		default:
			return nil
		}
	}
	return group
}

// decides reports that g's combinations say all that other's would.
func (g *editGroup) decides(other *editGroup) bool {
	for _, needed := range other.parts {
		serves := func(p part) bool { return p.place == needed.place && (!p.signOnly || needed.signOnly) }
		if !slices.ContainsFunc(g.parts, serves) {
			return false
		}
	}
	return true
}

// meet notes a combination that has not been seen.
func (g *editGroup) meet(hash uint64, values string) *combination {
	if len(g.known) >= rememberedCombinations {
		clear(g.known)
	}
	met := &combination{hash: hash, values: values}
	g.known[hash], g.fresh = met, append(g.fresh, met)
	return met
}

// What stands on either side of a column in a whole comparison with zero, as a person or Postgres spells one.
var (
	beforeComparison = regexp.MustCompile(`(?i)(^|\(|\b(AND|OR|NOT))\s*$`)
	afterComparison  = regexp.MustCompile(`(?i)^\s*(<>|<=|>=|<|>|=)\s*(0|\(0\)::numeric)\s*($|\)|\b(AND|OR)\b)`)
	exactNumber      = regexp.MustCompile(`^(numeric|smallint|integer|bigint)`)
)

func (t *Table) onlySignMatters(check string, column *Column) bool {
	usesMore := func(m mention) bool {
		compared := beforeComparison.MatchString(check[:m.start]) && afterComparison.MatchString(check[m.end:])
		return m.column == column.Name && !compared
	}
	return exactNumber.MatchString(column.BaseType) && !slices.ContainsFunc(t.mentions(check), usesMore)
}
