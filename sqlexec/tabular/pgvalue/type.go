package pgvalue

import (
	"regexp"
	"strconv"
	"strings"
)

// spellings are the readers that one set of options gives.
type spellings struct {
	nulls   []string
	numbers numberReader
	dates   *dateReader
}

// rangeSubtypes has what each of Postgres's own ranges is a range of, by the start of its name.
var rangeSubtypes = map[string]string{
	"int4": "integer", "int8": "bigint", "num": "numeric", "date": "date", "ts": "timestamp", "tstz": "timestamptz",
}

var (
	builtInRange  = regexp.MustCompile(`^(int4|int8|num|date|ts|tstz)(range|multirange)$`)
	describedType = regexp.MustCompile(`^(range|multirange|row)\((.*)\)$`)
)

// parser reads a type that holds others with their parsers, so that no value escapes the rules by being inside one.
func (s spellings) parser(postgresType string) *Parser {
	name := strings.ToLower(strings.TrimSpace(postgresType))
	if parts := builtInRange.FindStringSubmatch(name); parts != nil {
		name = parts[2] + "(" + rangeSubtypes[parts[1]] + ")"
	}
	p := &Parser{nulls: s.nulls}
	parts := describedType.FindStringSubmatch(name)
	switch {
	case strings.HasSuffix(name, "[]"):
		element := strings.TrimRight(name, "[]")
		p.convert = arrayReader{element: s.parser(element), ofJSON: element == "json" || element == "jsonb"}.convert
	case parts == nil:
		p.convert, p.textual = s.scalar(parseType(name))
	case parts[1] == "range":
		p.convert = rangeReader{s.parser(parts[2])}.single
	case parts[1] == "multirange":
		p.convert = rangeReader{s.parser(parts[2])}.multiple
	default:
		var attributes rowReader
		for _, attribute := range splitTypes(parts[2]) {
			attributes = append(attributes, s.parser(attribute))
		}
		p.convert = attributes.convert
	}
	return p
}

// splitTypes cuts a list at the commas that are outside parentheses.
func splitTypes(list string) []string {
	var types []string
	start, depth := 0, 0
	for i, c := range list {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			types = append(types, list[start:i])
			start = i + 1
		}
	}
	return append(types, list[start:])
}

// scalar also reports a type for which spaces and the empty string are values.
func (s spellings) scalar(column columnType) (_ converter, textual bool) {
	secondDigits := column.modifier(0, microsecondDigits)
	if fields, isInterval := strings.CutPrefix(column.name+" ", "interval "); isInterval {
		return newIntervalReader(fields, secondDigits, s.numbers.mark).convert, false
	}
	switch column.name {
	case "smallint", "int2":
		return s.numbers.integer("smallint", 16), false
	case "integer", "int", "int4":
		return s.numbers.integer("integer", 32), false
	case "bigint", "int8":
		return s.numbers.integer("bigint", 64), false
	case "oid":
		return s.numbers.objectID(), false
	case "numeric", "decimal":
		return s.numbers.numeric(column.modifier(0, 0), column.modifier(1, 0)), false
	case "money":
		return s.numbers.money(), false
	case "real", "float4":
		return s.numbers.float("real", 32), false
	case "double precision", "double", "float8", "float":
		return s.numbers.float("double precision", 64), false
	case "point", "line", "lseg", "box", "path", "polygon", "circle":
		return geometry(), false
	case "boolean", "bool":
		return convertBoolean, false
	case "date":
		return s.dates.date, false
	case "time", "time without time zone":
		return timeOfDay(secondDigits), false
	case "timetz", "time with time zone":
		return s.dates.zonedTime(secondDigits), false
	case "timestamp", "timestamp without time zone":
		return s.dates.timestamp(secondDigits, false), false
	case "timestamptz", "timestamp with time zone":
		return s.dates.timestamp(secondDigits, true), false
	case "uuid":
		return convertUUID, false
	case "json":
		return convertJSON, false
	case "jsonb":
		return convertJSONB, false
	case "bytea":
		return convertBytes, true
	case "character varying", "varchar":
		return limitedText(column.modifier(0, 0)), true
	case "character", "char":
		return paddedText(column.modifier(0, 1)), true
	case "name":
		return limitedBytes(63), true
	case `"char"`:
		return limitedBytes(1), true
	}
	return convertText, true
}

// columnType is a type's name, and apart from it the numbers in its parentheses.
type columnType struct {
	name      string
	modifiers []int
}

var typeModifiers = regexp.MustCompile(`\s*\(\s*(\d{1,8})\s*(?:,\s*(-?\d{1,4})\s*)?\)`)

func parseType(postgresType string) columnType {
	column := columnType{name: typeModifiers.ReplaceAllString(postgresType, "")}
	for i, text := range typeModifiers.FindStringSubmatch(postgresType) {
		if modifier, err := strconv.Atoi(text); i > 0 && err == nil {
			column.modifiers = append(column.modifiers, modifier)
		}
	}
	return column
}

func (c columnType) modifier(i, fallback int) int {
	if i < len(c.modifiers) {
		return c.modifiers[i]
	}
	return fallback
}
