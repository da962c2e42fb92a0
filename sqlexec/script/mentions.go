package script

import (
	"regexp"
	"slices"
	"strings"
)

// Name is a possibly qualified name, as the catalog would have it.
type Name struct{ Schema, Object string }

// code returns a statement's tokens. In a routine or DO block, quoted text may be
// SQL too, so there each opening quote is followed by the tokens inside.
func (s Statement) code(sql string) phrase {
	depth := 0
	if s.Kind == "DO" || s.definesRoutine() {
		depth = maxBodyDepth
	}
	return appendCode(nil, sql, 0, depth)
}

// definesRoutine reports a CREATE FUNCTION or CREATE PROCEDURE.
func (s Statement) definesRoutine() bool {
	return s.Kind == "CREATE FUNCTION" || s.Kind == "CREATE PROCEDURE"
}

// openingQuote stands before the tokens of quoted text.
var openingQuote = token{kind: symbol, text: "'"}

func appendCode(code phrase, sql string, offset, depth int) phrase {
	for t := range tokens(sql) {
		t.start += offset
		switch {
		case t.kind == blank:
		case t.kind == body && depth > 0:
			delimiter, content := t.inside()
			code = append(code, openingQuote)
			code = appendCode(code, content, t.start+len(delimiter), depth-1)
		case t.kind == literal && depth > 0:
			opening := strings.IndexByte(t.text, '\'') + 1
			content := strings.TrimSuffix(t.text[opening:], "'")
			code = append(code, openingQuote)
			code = appendCode(code, content, t.start+opening, depth-1)
		default:
			code = append(code, t)
		}
	}
	return code
}

// nameAt reads the name that starts at i, and returns the position after it.
func (p phrase) nameAt(i int) (Name, int) {
	switch parts := p.dottedName(i); len(parts) {
	case 0:
		return Name{}, i
	case 1:
		return Name{Object: parts[0].name()}, i + 1
	default:
		return Name{Schema: parts[0].name(), Object: parts[2].name()}, i + len(parts)
	}
}

// NameAt returns the name that sql starts with.
func NameAt(sql string) Name {
	name, _ := appendCode(nil, sql, 0, 0).nameAt(0)
	return name
}

// Redirect returns the statement with schema.table changed to pg_temp.table, for
// each of tables. A name that opens a literal is taken for data and stays.
func (s Statement) Redirect(schema string, tables map[string]bool) Statement {
	var sql strings.Builder
	code, copied := s.code(s.SQL), 0
	for i, t := range code {
		inSchema := t.isName() && t.name() == schema && code.at(i+1).is(".") && !code.at(i-1).is("'", ".")
		if inSchema && code.at(i+2).isName() && tables[code[i+2].name()] {
			sql.WriteString(s.SQL[copied:t.start] + " pg_temp")
			copied = t.end()
		}
	}
	s.SQL = sql.String() + s.SQL[copied:]
	return s
}

// Sources returns the names that stand where a table is read. It goes by the text
// alone, so it finds those in code that never runs, and some that are no tables.
func (s Statement) Sources() []Name {
	var sources []Name
	code := s.code(s.Text)
	for i, t := range code {
		if !t.is("from", "join", "only", "table", ",") {
			continue
		}
		name, end := code.nameAt(i + 1)
		if name.Object != "" && !code.at(end).is("(") && (name.Schema != "" || !t.is(",")) {
			sources = append(sources, name)
		}
	}
	return sources
}

// Functions returns the unqualified names that the statement calls, and the one
// that it defines, if any.
func (s Statement) Functions() (called []string, defined string) {
	code := s.code(s.Text)
	for i, t := range code {
		if t.isName() && code.at(i+1).is("(") {
			called = append(called, t.name())
		}
	}
	if s.definesRoutine() && len(called) > 0 {
		defined, called = called[0], called[1:]
	}
	slices.Sort(called)
	return slices.Compact(called), defined
}

// ReadsOnly returns the tables that the statement reads without their children.
func (s Statement) ReadsOnly() []Name {
	var tables []Name
	code := s.code(s.Text)
	for i, t := range code {
		if name, _ := code.nameAt(code.skip(i+1, "(")); t.is("only") && name.Object != "" {
			tables = append(tables, name)
		}
	}
	return tables
}

// PlacesTemporarySchema reports a statement that seems to say where pg_temp
// comes on a search path. Without that, it comes first.
func (s Statement) PlacesTemporarySchema() bool { return temporaryOnPath.MatchString(s.Text) }

var temporaryOnPath = regexp.MustCompile(`(?i)search_path'?\s*(=|to|,)(\s*[\w"'$]+\s*,)+\s*["']*pg_temp`)
