package mapping

import (
	"cmp"
	"slices"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// outputRow is a [Row], compiled.
type outputRow struct {
	*scope
	target int
	// cells has one for each value of the target's rows.
	cells []cell
	key   []int
}

// cell fills one column. Without a variable it is null.
type cell struct {
	*variable
	field string
	// fit is set where the column's type is not the variable's.
	fit      *pgvalue.Parser
	required bool
	// identifies is set for a key in which empty text, too, is no value.
	identifies bool
}

// filled maps the columns of a table to their variables.
type filled map[string]*variable

func (c *compiler) compileRows() error {
	var columns []filled
	var lookups []map[string]filled
	for _, row := range c.plannedRows() {
		table := c.tables[row.Table]
		out := &outputRow{scope: newScope(c.record, row.Fields, []*bulk.Table{table})}
		out.recordType = row.Type
		if err := c.compileScope(out.scope, row.Where, row.Rules); err != nil {
			return err
		}
		for _, name := range slices.Concat(row.Omit, sortedKeys(row.Lookups)) {
			if table.Column(name) == nil {
				return wrong("%s has no column %q", table.Name, name)
			}
		}
		own, err := c.fill(out.scope, table, slices.Concat(row.Omit, sortedKeys(row.Lookups)))
		if err != nil {
			return err
		}
		out.target, err = c.targetFor(row, own)
		if err != nil {
			return err
		}
		looked := map[string]filled{}
		for _, column := range sortedKeys(row.Lookups) {
			looked[column], err = c.compileLookup(out, column, row.Lookups[column])
			if err != nil {
				return err
			}
		}
		c.rows = append(c.rows, out)
		columns = append(columns, own)
		lookups = append(lookups, looked)
	}
	// Only now are the targets' columns known, since rows of one table can fill different ones.
	for i, out := range c.rows {
		target := &c.Targets[out.target]
		target.Key = c.keyOf(target)
		for place, name := range target.Columns {
			out.addCell(columns[i][name], target.Table.Column(name), target.Table.Needs(target.Table.Column(name)))
			if slices.Contains(target.Key, name) {
				out.key, out.cells[place].identifies = append(out.key, place), !c.FindKey
			}
		}
		for _, lookup := range target.Lookups {
			for _, name := range lookup.Columns {
				out.addCell(lookups[i][lookup.Column][name], lookup.Table.Column(name), false)
			}
		}
	}
	return nil
}

// keyOf also takes the name of a unique constraint or index for its columns.
func (c *compiler) keyOf(target *bulk.Target) []string {
	if len(target.Key) == 0 && c.FindKey {
		return target.Table.KeyAmong(target.Columns)
	}
	for _, unique := range target.Table.Uniques {
		if unique.Plain && slices.Equal(target.Key, []string{unique.Name}) && target.Table.Column(unique.Name) == nil {
			return unique.Columns
		}
	}
	return target.Key
}

// RecordKey reports whether a record can give several rows, and lists the key columns in which they always agree.
func (p *Program) RecordKey() (key []string, composite bool) {
	for _, place := range p.rows[0].key {
		first := p.rows[0].cells[place]
		lacksIt := func(row *outputRow) bool { return !slices.ContainsFunc(row.cells, first.sameKeyAs) }
		if !slices.ContainsFunc(p.rows, lacksIt) {
			key = append(key, first.field)
		}
	}
	for _, a := range p.rows {
		for _, b := range p.rows {
			together := a.recordType == "" || a.recordType == b.recordType
			composite = composite || a != b && together
		}
	}
	return key, composite
}

// sameKeyAs reports a key column of another row that has this one's name, and always its value.
func (c cell) sameKeyAs(other cell) bool {
	if !other.identifies || other.field != c.field || c.variable == nil || other.variable == nil {
		return false
	}
	sameColumns := c.columns != nil && slices.Equal(c.columns, other.columns)
	unchanged := len(c.steps)+len(other.steps) == 0
	return c.variable == other.variable || sameColumns && unchanged
}

func (r *outputRow) addCell(v *variable, column *bulk.Column, required bool) {
	added := cell{variable: v, field: column.Name, required: required}
	if v != nil && v.valueType != column.ReadAs {
		added.fit, _ = pgvalue.NewParser(column.ReadAs, v.options) // The variable's own parser took these options.
	}
	r.cells = append(r.cells, added)
}

// fill finds what has the name of each of a table's columns.
func (c *compiler) fill(s *scope, table *bulk.Table, omit []string) (filled, error) {
	found := filled{}
	for _, column := range table.Columns {
		if slices.Contains(omit, column.Name) {
			continue
		}
		if column.Computed {
			c.used[c.column(column.Name)] = true // An export has it, and is to load as it is.
			continue
		}
		if c.ignored(column.Name) && !s.declares(column.Name) {
			continue
		}
		v, err := c.find(s, column.Name)
		if err != nil {
			return nil, err
		} else if v != nil {
			found[column.Name], v.wanted = v, true
		}
	}
	return found, nil
}

// merged lists, in the table's order, the columns that are in have or in more.
func merged(table *bulk.Table, have []string, more filled) []string {
	return slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return more[name] == nil && !slices.Contains(have, name) })
}

func (c *compiler) targetFor(row Row, columns filled) (int, error) {
	table := c.tables[row.Table]
	i := slices.IndexFunc(c.Targets, func(t bulk.Target) bool { return t.Table == table })
	if i < 0 {
		i, c.Targets = len(c.Targets), append(c.Targets, bulk.Target{Table: table, Key: row.Key})
	}
	target := &c.Targets[i]
	if !slices.Equal(target.Key, []string(row.Key)) {
		return 0, wrong("the rows of %s have different keys", table.Name)
	}
	target.Columns, target.Parent = merged(table, target.Columns, columns), cmp.Or(row.Parent, target.Parent)
	return i, nil
}

func (c *compiler) compileLookup(out *outputRow, column string, lookup Lookup) (filled, error) {
	target, table := &c.Targets[out.target], c.tables[lookup.Table]
	id := lookup.ID
	for _, reference := range target.Table.References {
		if reference.Parent == table.SQL && slices.Equal(reference.Columns, []string{column}) {
			id = cmp.Or(id, reference.ParentColumns[0])
		}
	}
	if key := table.PrimaryKey(); len(key) == 1 {
		id = cmp.Or(id, key[0])
	}
	if table.Column(id) == nil {
		return nil, wrong("lookup %s: set id to the column of %s that identifies a row", column, table.Name)
	}
	s := newScope(out.scope, lookup.Fields, []*bulk.Table{table})
	s.owner = out.scope
	omit := slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return name != id && (lookup.Fields == nil || s.has(name)) })
	found, err := c.fill(s, table, omit)
	if err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(lookup.Fields) {
		if found[name] == nil {
			return nil, wrong("lookup %s: %s has no column %q to fill", column, table.Name, name)
		}
	}
	i := slices.IndexFunc(target.Lookups, func(l bulk.Lookup) bool { return l.Column == column })
	if i < 0 {
		i, target.Lookups = len(target.Lookups), append(target.Lookups, bulk.Lookup{Column: column, Table: table, ID: id})
	}
	planned := &target.Lookups[i]
	planned.Columns = merged(table, planned.Columns, found)
	if !slices.ContainsFunc(table.Uniques, func(u bulk.Unique) bool {
		return u.Where == "" && !slices.ContainsFunc(u.Columns, func(name string) bool { return !slices.Contains(planned.Columns, name) })
	}) {
		return nil, wrong("lookup %s: %s has no unique key among the columns that are filled, %v", column, table.Name, planned.Columns)
	}
	return found, nil
}
