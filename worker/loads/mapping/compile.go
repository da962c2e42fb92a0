package mapping

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const ignoreRest = "*"

// Setting is what a mapping is compiled for.
type Setting struct {
	// Reader is nil to check the mapping alone, as if a source had every column that it could use.
	Reader *tabular.Reader
	// CheckOnly is set if it is only being checked, so that parameters need no values.
	CheckOnly   bool
	Values      pgvalue.ValueOptions
	Arguments   map[string]string
	Expressions ExpressionRole
	// RowFilters names the dictionaries whose row-level security is meant to hide rows.
	RowFilters []string
	// FindKey gives a table without a key the first unique key that the source fills.
	FindKey bool
}

// Program maps the records of one source.
type Program struct {
	// Targets are the tables that it fills, with their columns, lookups and keys.
	Targets []bulk.Target
	// Totals are final once [Program.Feed] has returned.
	Totals Totals
	// OnKey, if set, sees the key of each record that gives exactly one row.
	OnKey func(key []byte)
	// OnCorrection, if set, sees each record of a rejects file: the line and reason that it answers, and bytes
	// that hold its fields' text. Its result is for [bulk.Input.Corrects].
	OnCorrection func(corrects string, fields []byte) (since int64)

	reader    *tabular.Reader
	variables []*variable
	record    *scope
	rows      []*outputRow
	amount    *variable
	named     []namedTotal
	trailer   *trailer
	evaluator *evaluator
	progress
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
		c.reader, err = tabular.NewReader(b.Expected(), b.Expected(), nil)
		if err != nil {
			return nil, wrong("%v", err)
		}
	}
	steps := []func() error{c.compileRecord, c.compileRows, c.compileControl, c.compileNamedTotals, c.checkUse, c.openEvaluator}
	for _, step := range steps {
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
		if value == "" && param.Default == nil && !c.CheckOnly {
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

// column is the place of a name in the source, or -1. A header in another spelling, such as
// "Agent No" for agent_no, also matches, unless a table has columns under both spellings.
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
		return wrong("%s has no column for %.63q: rename each, or ignore it (--ignore, or ignore in a feed)",
			strings.Join(c.Tables(), " or "), unknown[:min(len(unknown), 20)])
	}
	return nil
}
