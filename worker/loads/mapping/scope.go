package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
)

// scope is where names are looked up: a lookup's, then its row's, the record's, and the parameters.
type scope struct {
	parent *scope
	fields Fields
	// tables give a field the type of its column.
	tables []*bulk.Table
	found  map[string]*variable

	// owner is the record or the row that needs these variables: the scope itself, but for a lookup.
	owner      *scope
	recordType string
	// ofType and where, either of which may be nil, say whether a record has this row.
	ofType, where *variable
	// read has the variables that come from the source, and all has those too that are computed.
	read, all []*variable
}

func newScope(parent *scope, fields Fields, tables []*bulk.Table) *scope {
	s := &scope{parent: parent, fields: fields, tables: tables, found: map[string]*variable{}}
	s.owner = s
	return s
}

func (s *scope) has(name string) bool {
	_, ok := s.fields[name]
	return ok
}

func (s *scope) declares(name string) bool {
	return s != nil && (s.has(name) || s.parent.declares(name))
}

// gates are the conditions that are known so far, without which nothing of the scope is evaluated.
func (s *scope) gates() []*variable {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(append(s.parent.gates(), s.ofType, s.where), func(v *variable) bool { return v == nil })
}

func (s *scope) columnType(name string) string {
	for _, table := range s.tables {
		if column := table.Column(name); column != nil {
			return column.ReadAs
		}
	}
	return ""
}

// compileScope takes the selection first, so that only what it needs is evaluated for the records that it leaves out.
func (c *compiler) compileScope(s *scope, where string, rules []Rule) (err error) {
	if s.recordType != "" {
		s.ofType = c.add(s, &variable{name: "type", valueType: "boolean", wanted: true})
	}
	if where != "" {
		s.where, err = c.condition(s, "where", where)
		if err != nil {
			return err
		}
	}
	for _, name := range sortedKeys(s.fields) {
		if _, err := c.find(s, name); err != nil {
			return err
		}
	}
	for i, rule := range rules {
		v, err := c.condition(s, cmp.Or(rule.Name, fmt.Sprint("rule ", i+1)), rule.Check)
		if err != nil {
			return err
		}
		broken := fault(cmp.Or(rule.Message, "fails the rule "+strings.Join(strings.Fields(rule.Check), " ")))
		v.checks = append(v.checks, func(value []byte) error {
			if value[0] == 'f' {
				return broken
			}
			return nil
		})
	}
	return nil
}

func (c *compiler) condition(s *scope, name, sql string) (*variable, error) {
	if strings.TrimSpace(sql) == "" {
		return nil, wrong("%s has no check", name)
	}
	v, err := c.define(s, name, Field{SQL: sql, Type: "boolean"}, true)
	if err == nil {
		v.wanted = true
	}
	return v, err
}

// find returns the field of a name, or else the source's column of that name, or else nil.
func (c *compiler) find(from *scope, name string) (_ *variable, err error) {
	s := from
	for s != nil && !s.has(name) {
		s = s.parent
	}
	if s == nil {
		s = from
		if c.column(name) < 0 {
			return nil, nil
		}
	}
	v, begun := s.found[name]
	if begun && v == nil {
		return nil, &Error{Field: name, Reason: "it depends on itself"}
	} else if !begun {
		s.found[name] = nil
		v, err = c.define(s, name, s.fields[name], false)
		s.found[name] = v
	}
	return v, err
}

// input is what a name means in the definition of the field self. Its own name
// means the field of an outer scope, or else the source's column.
func (c *compiler) input(s *scope, self string, field Field, name string) (v *variable, err error) {
	switch {
	case name != self || !s.has(self):
		v, err = c.find(s, name)
	case s.parent.declares(name):
		v, err = c.find(s.parent, name)
	case c.column(name) >= 0:
		v, err = c.define(s, name, Field{Type: field.Type, ValueOptions: field.ValueOptions}, false)
	}
	if v != nil {
		v.wanted = true
	}
	return v, err
}

func (c *compiler) add(s *scope, v *variable) *variable {
	v.index, v.scope = len(c.variables), s
	c.variables, s.owner.all = append(c.variables, v), append(s.owner.all, v)
	if v.sql == "" && v.parser != nil {
		s.owner.read = append(s.owner.read, v)
	}
	return v
}

// sqlWord finds the words of an expression, and passes over its strings and comments.
// It needs only to find every name: Postgres is the parser.
var sqlWord = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'|"((?:[^"]|"")+)"|([\pL_][\pL\pN_$]*)\s*(\(?)`)

// namesIn leaves out the names of functions.
func namesIn(sql string) []string {
	var names []string
	for _, match := range sqlWord.FindAllStringSubmatch(sql, -1) {
		name := cmp.Or(strings.ReplaceAll(match[1], `""`, `"`), strings.Map(lowerASCII, match[2]))
		if name != "" && match[3] == "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
