// Package mapping turns a source's records into rows, and validates them.
//
// A [Mapping] is what a person writes. It is bound to the tables and compiled for
// one source's columns, and the [Program] then feeds a bulk write. The common
// steps and checks run here; selections, computed fields and rules are Postgres
// expressions, evaluated a batch at a time on a role that can read no table.
package mapping

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Mapping with only a Table matches columns by header.
type Mapping struct {
	// Row is the one row of a record. With Rows, its Where, Fields and Rules are those of the whole record.
	Row  `yaml:",inline"`
	Rows []Row `yaml:"rows,omitempty"`
	// Ignore names the source's columns that are not wanted, or is "*" for all that nothing uses.
	Ignore  Names            `yaml:"ignore,omitempty"`
	Params  map[string]Param `yaml:"params,omitempty"`
	Control Control          `yaml:"control,omitempty"`
}

// Row is a row that a record can give. Each of the table's columns is filled by
// the field of its name, or else by the source's column of that name.
type Row struct {
	Table string `yaml:"table,omitempty"`
	Key   Names  `yaml:"key,omitempty"`
	// Parent is the column that makes the table a hierarchy.
	Parent string `yaml:"parent,omitempty"`
	// Type limits the row to one type of record in a fixed-width layout.
	Type    string            `yaml:"type,omitempty"`
	Where   string            `yaml:"where,omitempty"`
	Fields  Fields            `yaml:"fields,omitempty"`
	Lookups map[string]Lookup `yaml:"lookups,omitempty"`
	Rules   []Rule            `yaml:"rules,omitempty"`
	// Omit names columns that are to be left alone, though something has their name.
	Omit Names `yaml:"omit,omitempty"`
}

// Fields are known by name.
type Fields map[string]Field

// Field is one value of a record. Its steps run in the order of these settings.
type Field struct {
	// From is the source's column, by default that of the field's name. Several are joined.
	From Names   `yaml:"from,omitempty"`
	Join *string `yaml:"join,omitempty"`
	// Value, Same and SQL each take the place of From: a constant, another field, an expression.
	Value *string `yaml:"value,omitempty"`
	Same  string  `yaml:"field,omitempty"`
	SQL   string  `yaml:"sql,omitempty"`

	// Part is last, first or middle, of a name written LAST,FIRST MIDDLE.
	Part        string            `yaml:"part,omitempty"`
	Clean       Names             `yaml:"clean,omitempty"`
	Translate   map[string]string `yaml:"translate,omitempty"`
	TranslateBy *Translation      `yaml:"translate_by,omitempty"`
	// Unlisted is what becomes of a code without a translation: reject, keep or blank.
	Unlisted string  `yaml:"unlisted,omitempty"`
	Default  *string `yaml:"default,omitempty"`
	// Type is by default that of the column that the field fills, and otherwise text.
	Type                 string `yaml:"type,omitempty"`
	pgvalue.ValueOptions `yaml:",inline"`

	Required   bool        `yaml:"required,omitempty"`
	Min        *string     `yaml:"min,omitempty"`
	Max        *string     `yaml:"max,omitempty"`
	Pattern    string      `yaml:"pattern,omitempty"`
	In         []string    `yaml:"in,omitempty"`
	Dictionary *Dictionary `yaml:"dictionary,omitempty"`
}

// Dictionary is a column of the base schema that lists the allowed values.
type Dictionary struct {
	Table  string `yaml:"table"`
	Column string `yaml:"column"`
}

// Translation is two columns of the base schema that pair codes with their meanings.
type Translation struct {
	Table string `yaml:"table"`
	From  string `yaml:"from"`
	To    string `yaml:"to"`
}

// Rule rejects a record for which Check is false. As in SQL, null passes.
type Rule struct {
	Name    string `yaml:"name,omitempty"`
	Check   string `yaml:"check"`
	Message string `yaml:"message,omitempty"`
}

// Lookup fills a column with the id of a row in a table of unique values.
type Lookup struct {
	Table string `yaml:"table"`
	// ID is by default the column that a foreign key names, or the primary key.
	ID string `yaml:"id,omitempty"`
	// Fields, if given, are all that fill the table. Otherwise it is filled by name, as a row is.
	Fields Fields `yaml:"fields,omitempty"`
}

// Param is a value that each run is given, and that mappings use like a field.
type Param struct {
	Type        string  `yaml:"type,omitempty"`
	Default     *string `yaml:"default,omitempty"`
	Min         *string `yaml:"min,omitempty"`
	Max         *string `yaml:"max,omitempty"`
	Description string  `yaml:"description,omitempty"`
}

// Control says what a run adds up, and where a file states its own totals.
type Control struct {
	// Amount is a numeric field.
	Amount  string       `yaml:"amount,omitempty"`
	Totals  []NamedTotal `yaml:"totals,omitempty"`
	Trailer *Trailer     `yaml:"trailer,omitempty"`
}

// Trailer is a skipped type of record, and its columns that hold the totals of the other records.
type Trailer struct {
	Type   string `yaml:"type"`
	Count  string `yaml:"count,omitempty"`
	Amount string `yaml:"amount,omitempty"`
	// Totals has the column of each of some named totals.
	Totals map[string]string `yaml:"totals,omitempty"`
}

// Names is a list, which YAML may give as its one item.
type Names []string

// UnmarshalYAML takes a scalar or a sequence.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = Names{node.Value}
		return nil
	}
	return node.Decode((*[]string)(n))
}

// MarshalYAML writes one item as a scalar, and several on one line.
func (n Names) MarshalYAML() (any, error) {
	if len(n) == 1 {
		return n[0], nil
	}
	var node yaml.Node
	err := node.Encode([]string(n))
	node.Style = yaml.FlowStyle
	return &node, err
}

// Error is a mapping that is wrong, or does not fit its tables or its source.
type Error struct {
	// Field and Setting say where, if the fault has one place.
	Field, Setting string
	Reason         string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Reason
	}
	return fmt.Sprintf("field %s: %s", e.Field, e.Reason)
}

func wrong(format string, args ...any) error { return &Error{Reason: fmt.Sprintf(format, args...)} }

// plannedRows are those that a record can give, without what belongs to the whole record.
func (m *Mapping) plannedRows() []Row {
	if len(m.Rows) > 0 {
		return m.Rows
	}
	return []Row{{Table: m.Table, Key: m.Key, Parent: m.Parent, Type: m.Type, Lookups: m.Lookups, Omit: m.Omit}}
}

// Tables lists those that get rows, and then those of lookups, each once.
func (m *Mapping) Tables() []string {
	var tables []string
	add := func(name string) {
		if !slices.Contains(tables, name) {
			tables = append(tables, name)
		}
	}
	for _, row := range m.plannedRows() {
		add(row.Table)
	}
	for _, row := range m.plannedRows() {
		for _, column := range sortedKeys(row.Lookups) {
			add(row.Lookups[column].Table)
		}
	}
	return tables
}

// Keyed reports whether the rows have keys. Either all do, or none.
func (m *Mapping) Keyed() bool { return len(m.plannedRows()[0].Key) > 0 }

func (m *Mapping) check() error {
	if len(m.Rows) > 0 && (m.Table != "" || m.Parent != "" || m.Type != "" || len(m.Key)+len(m.Lookups)+len(m.Omit) > 0) {
		return wrong("with rows, the settings table, key, parent, type, lookups and omit go in each row")
	}
	for _, row := range m.plannedRows() {
		if row.Table == "" {
			return wrong("table is not set")
		} else if (len(row.Key) > 0) != m.Keyed() {
			return wrong("either every row has a key, or none")
		}
	}
	return nil
}

func sortedKeys[V any, M ~map[string]V](m M) []string { return slices.Sorted(maps.Keys(m)) }
