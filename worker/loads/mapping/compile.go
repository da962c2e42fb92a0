package mapping

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
)

const ignoreRest = "*"

// Setting is what a mapping is compiled for.
type Setting struct {
	// Reader is nil to check the mapping alone, as if a source had every column that it could use.
	Reader *tabular.Reader
	// Unrun is set if it is only being checked, so that parameters need no values.
	Unrun       bool
	Values      tabular.ValueOptions
	Arguments   map[string]string
	Expressions ExpressionRole
	// FindKey gives a table without a key the first unique key that the source fills.
	FindKey bool
}

// Program maps the records of one source.
type Program struct {
	// Targets are the tables that it fills, with their columns, lookups and keys.
	Targets []bulk.Target
	// Totals are final once [Program.Feed] has returned.
	Totals Totals
	// Observe, if set, sees each record's key and what it corrects. The key is
	// empty unless a record gives exactly one row.
	Observe func(key []byte, corrects string)

	reader    *tabular.Reader
	variables []*variable
	record    *scope
	rows      []*outputRow
	amount    *variable
	trailer   *trailer
	evaluator *evaluator
	progress
}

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
	fit      *tabular.Parser
	required bool
	// identifies is set for a key in which empty text, too, is no value.
	identifies bool
}

type compiler struct {
	*Bound
	Setting
	*Program
	ctx context.Context
	// used marks the source's columns that something reads.
	used map[int]bool
}

// Compile binds the mapping to a source. Close the program afterwards.
func (b *Bound) Compile(ctx context.Context, setting Setting) (*Program, error) {
	c := &compiler{Bound: b, Setting: setting, Program: &Program{reader: setting.Reader}, ctx: ctx, used: map[int]bool{}}
	if c.Reader == nil {
		var err error
		if c.reader, err = tabular.NewReader(b.Expected(), b.Expected(), nil); err != nil {
			return nil, wrong("%v", err)
		}
	}
	for _, step := range []func() error{c.compileRecord, c.compileRows, c.compileControl, c.checkUse, c.openEvaluator} {
		if err := step(); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c.Program, nil
}

func (c *compiler) compileRecord() error {
	params, err := c.paramScope()
	if err != nil {
		return err
	}
	var tables []*bulk.Table
	for _, name := range c.Tables() {
		tables = append(tables, c.tables[name])
	}
	c.record = newScope(params, c.Fields, tables)
	return c.compileScope(c.record, c.Where, c.Rules)
}

func (c *compiler) paramScope() (*scope, error) {
	for _, name := range sortedKeys(c.Arguments) {
		if _, ok := c.Params[name]; !ok {
			return nil, wrong("there is no parameter %q; there are %v", name, sortedKeys(c.Params))
		}
	}
	params := newScope(nil, Fields{}, nil)
	for _, name := range sortedKeys(c.Params) {
		param := c.Params[name]
		value, given := c.Arguments[name]
		if value == "" && param.Default == nil && !c.Unrun {
			return nil, wrong("the parameter %s needs a value: add --param %[1]s=VALUE", name)
		} else if !given && param.Default != nil {
			value = *param.Default
		}
		params.fields[name] = Field{Value: &value, Type: param.Type, Min: param.Min, Max: param.Max}
		v, err := c.find(params, name)
		if err != nil {
			return nil, wrong("parameter %s", strings.TrimPrefix(err.Error(), "field "))
		} else if err := v.check(v.fallback); err != nil {
			return nil, wrong("the parameter %s %v", name, err)
		}
	}
	return params, nil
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
		if out.target, err = c.targetFor(row, own); err != nil {
			return err
		}
		looked := map[string]filled{}
		for _, column := range sortedKeys(row.Lookups) {
			if looked[column], err = c.compileLookup(out, column, row.Lookups[column]); err != nil {
				return err
			}
		}
		c.rows, columns, lookups = append(c.rows, out), append(columns, own), append(lookups, looked)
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
		alike := func(c cell) bool {
			return c.identifies && c.field == first.field && c.variable != nil && first.variable != nil &&
				(c.variable == first.variable || c.columns != nil && slices.Equal(c.columns, first.columns) && len(c.steps)+len(first.steps) == 0)
		}
		if !slices.ContainsFunc(p.rows, func(row *outputRow) bool { return !slices.ContainsFunc(row.cells, alike) }) {
			key = append(key, first.field)
		}
	}
	return key, slices.ContainsFunc(p.rows, func(a *outputRow) bool {
		return slices.ContainsFunc(p.rows, func(b *outputRow) bool { return a != b && (a.recordType == "" || a.recordType == b.recordType) })
	})
}

func (r *outputRow) addCell(v *variable, column *bulk.Column, required bool) {
	added := cell{variable: v, field: column.Name, required: required}
	if v != nil && v.valueType != column.BaseType {
		added.fit, _ = tabular.NewParser(column.BaseType, v.options) // The variable's own parser took these options.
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

// column is the place of a name in the source, or -1. The reader gives a column
// only to the expected name that is spelled just like it, but here other
// spellings mean it too, unless it is spelled like a table's own column.
func (c *compiler) column(name string) int {
	if place := c.reader.Index(name); place >= 0 {
		return place
	}
	return slices.IndexFunc(c.reader.Columns(), func(header string) bool {
		return tabular.SameName(header, name) && !slices.ContainsFunc(c.Tables(), func(table string) bool {
			return c.tables[table].Column(header) != nil && c.tables[table].Column(name) != nil
		})
	})
}

func (c *compiler) ignored(name string) bool {
	column := c.column(name)
	return column >= 0 && slices.ContainsFunc(c.Ignore, func(ignored string) bool { return c.column(ignored) == column })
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

// checkUse refuses what would be dropped in silence: a column that nothing reads, or a field that goes nowhere.
func (c *compiler) checkUse() error {
	for _, v := range c.variables {
		if !v.wanted && len(v.checks) == 0 && !v.required && v.scope.parent != nil {
			return &Error{Field: v.name, Reason: "no table has a column of this name, and nothing else uses it"}
		}
	}
	if c.Reader == nil || slices.Contains(c.Ignore, ignoreRest) {
		return nil
	}
	used := maps.Clone(c.used)
	for _, name := range c.Ignore {
		used[c.column(name)] = true
	}
	var unknown []string
	for i, name := range c.reader.Columns() {
		if !used[i] {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return wrong("%s has no column for %.63q: rename each, or ignore it (--ignore, or ignore in a feed)", strings.Join(c.Tables(), " or "), unknown[:min(len(unknown), 20)])
	}
	return nil
}
