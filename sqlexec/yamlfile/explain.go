package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxListedProblems = 20
	anyNumber         = "a number"
)

// The library gives its problems only as text, in Go's terms.
var (
	unknownField = regexp.MustCompile(`(?s)^(line \d+): field (.*) not found in type `)
	wrongType    = regexp.MustCompile("(?s)^(line \\d+): cannot unmarshal (\\S+)(?: `(.*)`)? into (.+)$")
)

// explain rewords the problems of decoding into root.
func explain(problems []string, root reflect.Type) error {
	types := typesWithin(root)
	var listed []string
	for _, problem := range problems[:min(len(problems), maxListedProblems)] {
		listed = append(listed, reword(problem, types))
	}
	more := len(problems) - len(listed)
	if more > 0 {
		listed = append(listed, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(listed, "; "))
}

func reword(problem string, types map[string]reflect.Type) string {
	parts := unknownField.FindStringSubmatch(problem)
	if parts != nil {
		return fmt.Sprintf("%s: unknown key %q", parts[1], parts[2])
	}
	parts = wrongType.FindStringSubmatch(problem)
	if parts == nil {
		return problem
	}
	line, tag, value, typeName := parts[1], parts[2], parts[3], parts[4]
	return fmt.Sprintf("%s: expected %s, not %s", line, wanted(types[typeName]), given(tag, value))
}

// typesWithin has every type that a root is made of, by the name that the library calls it.
func typesWithin(root reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	var add func(reflect.Type)
	add = func(t reflect.Type) {
		if types[t.String()] != nil {
			return
		}
		types[t.String()] = t
		switch t.Kind() {
		case reflect.Struct:
			for field := range t.Fields() {
				add(field.Type)
			}
		case reflect.Map:
			add(t.Key())
			add(t.Elem())
		case reflect.Slice:
			add(t.Elem())
			// A named list with its own UnmarshalYAML decodes into the unnamed one.
			add(reflect.SliceOf(t.Elem()))
		case reflect.Pointer, reflect.Array:
			add(t.Elem())
		}
	}
	add(root)
	return types
}

// wanted says what a type takes. It is nil if only an UnmarshalYAML method knows of it.
func wanted(t reflect.Type) string {
	switch t {
	case nil:
		return "another kind of value"
	case reflect.TypeFor[time.Duration]():
		return "a duration such as 90s, 10m or 72h"
	case reflect.TypeFor[time.Time]():
		return "a date such as 2025-01-31"
	}
	switch t.Kind() {
	case reflect.String:
		return "a plain value (text)"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return anyNumber
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "keys with values (a mapping)"
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return fmt.Sprintf("a whole number from 0 to %d", uint64(1)<<t.Bits()-1)
	}
	return "a whole number"
}

var decimalNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func given(tag, value string) string {
	switch {
	case tag == "!!seq":
		return "a list"
	case tag == "!!map":
		return "a mapping"
	case tag == "!!str" && decimalNumber.MatchString(value):
		return strconv.Quote(value) + " in quotes"
	}
	return strconv.Quote(value)
}

// unseenCauses are the faults of syntax that an editor shows as spaces.
var unseenCauses = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(?m)(:|^ *-?)\x{a0}`), "has a no-break space, as text from a web page may: type a space there"},
}

// withUnseenCause adds to a syntax error, whose own words and line do not lead to such a fault.
func withUnseenCause(fault error, text string) error {
	for _, cause := range unseenCauses {
		at := cause.pattern.FindStringIndex(text)
		if at != nil {
			line := 1 + strings.Count(text[:at[0]], "\n")
			return fmt.Errorf("%w; line %d %s", fault, line, cause.advice)
		}
	}
	return fault
}
