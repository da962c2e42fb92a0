package source

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Param is one of a feed's parameters, which a query names as :'name'.
type Param struct {
	// Type is a Postgres type, text by default.
	Type string
	// Value is nil if the run has none, and empty for null.
	Value *string
}

var errNoValue = errors.New("needs a value: add --param NAME=VALUE")

// A statement is a query with the markers of its database, and a value for each. No value is ever part of the SQL.
type statement struct {
	sql       string
	arguments []any
}

const (
	plainLiteral = `'[^']*'`
	quotedName   = `"[^"]*"`
)

// tokenPattern finds parameters outside comments and a dialect's own tokens. Those are its kinds of quoted text,
// and its marker for a value. A lookalike is a name in the way that other programs write a parameter.
func tokenPattern(own ...string) *regexp.Regexp {
	const shared = `--[^\n]*|/\*.*?\*/|::|:'(?P<param>\w+)'|(?:[:@&$]|\$?\{+ *)(?P<lookalike>[A-Za-z_]\w*)|\w[\w$]*`
	return regexp.MustCompile(`(?s)` + strings.Join(own, "|") + "|" + shared)
}

// found lists what one group of the dialect's pattern matches in a query.
func (d *dialect) found(query, group string) []string {
	var texts []string
	for _, match := range d.tokens.FindAllStringSubmatch(query, -1) {
		if text := match[d.tokens.SubexpIndex(group)]; text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// CheckQuery refuses a query for the database at url that asks for a value which no run could give it.
func CheckQuery(url, query string, declared []string) error {
	_, dialect, err := parseURL(url)
	if err != nil {
		return err
	}
	if markers := dialect.found(query, "marker"); len(markers) > 0 {
		return fmt.Errorf("nothing fills %s in the query: declare a parameter under params, and write :'name'", markers[0])
	}
	used := dialect.found(query, "param")
	for _, name := range used {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("the query has :'%s', which is not under params", name)
		}
	}
	for _, name := range dialect.found(query, "lookalike") {
		if slices.Contains(declared, name) && !slices.Contains(used, name) {
			return fmt.Errorf("write the parameter %s in the query as :'%[1]s'", name)
		}
	}
	return nil
}

// fill puts a marker in the place of each parameter.
func (d *dialect) fill(query string, params map[string]Param) (statement, error) {
	var filled statement
	var fault error
	filled.sql = d.tokens.ReplaceAllStringFunc(query, func(token string) string {
		if !strings.HasPrefix(token, ":'") {
			return token
		}
		name := strings.Trim(token, ":'")
		value, err := params[name].argument()
		if err != nil && fault == nil {
			fault = fmt.Errorf("the parameter %s %w", name, err)
		}
		marker, bound := d.bind(len(filled.arguments)+1, value)
		filled.arguments = append(filled.arguments, bound)
		return marker
	})
	return filled, fault
}

// An argument is a parameter's value as Postgres would print it.
type argument struct {
	kind argumentKind
	text string
}

type argumentKind uint8

const (
	textArgument argumentKind = iota
	nullArgument
	integerArgument
	booleanArgument
	dateArgument
	timestampArgument
)

var argumentKinds = map[string]argumentKind{
	"smallint": integerArgument, "integer": integerArgument, "int": integerArgument, "bigint": integerArgument,
	"boolean": booleanArgument, "date": dateArgument,
	"timestamp": timestampArgument, "timestamp without time zone": timestampArgument,
}

func (p Param) argument() (argument, error) {
	if p.Value == nil {
		return argument{}, errNoValue
	}
	if *p.Value == "" {
		return argument{kind: nullArgument}, nil
	}
	parser, err := pgvalue.NewParser(cmp.Or(p.Type, "text"), pgvalue.ValueOptions{})
	if err != nil {
		return argument{}, err
	}
	text, null, err := parser.Append(nil, pgvalue.Field{Text: []byte(*p.Value), Kind: pgvalue.Native})
	if null {
		return argument{kind: nullArgument}, nil
	}
	typeName, _, _ := strings.Cut(p.Type, "(")
	return argument{kind: argumentKinds[typeName], text: string(text)}, err
}

// native is the value for database/sql. A decimal stays text, so that it does not pass through a float.
func (a argument) native() any {
	switch a.kind {
	case nullArgument:
		return nil
	case integerArgument:
		number, _ := strconv.ParseInt(a.text, 10, 64) // The parser has checked it.
		return number
	case booleanArgument:
		return a.text == "t"
	}
	return a.text
}
