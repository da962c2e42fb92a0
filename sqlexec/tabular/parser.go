package tabular

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Parser turns the fields of one column into the text that Postgres itself would
// print for them, with DateStyle ISO and TimeZone UTC. It refuses what the column
// would cut, round or reinterpret. It is safe for concurrent use, and does not
// allocate for the usual spellings.
//
// Postgres may print the same value differently for jsonb, for a type that passes
// through, and for a large number that lies halfway between two floats.
type Parser struct {
	nulls []string
	// textual marks a type for which spaces and the empty string are values.
	textual bool
	convert converter
}

// A converter appends the canonical text of a field that is not null.
type converter func(dst []byte, field Field) ([]byte, error)

// NewParser returns the parser for a type as format_type names it, such as
// "numeric(12,2)", or by a usual alias. A type that it does not know passes
// through as text, for Postgres to check.
func NewParser(postgresType string, options ValueOptions) (*Parser, error) {
	const maxImpliedDecimals = 30
	dates, err := newDateReader(options)
	if err = cmp.Or(err, checkChoice("decimal", options.Decimal, DecimalPoint, DecimalComma)); err != nil {
		return nil, err
	}
	if options.ImpliedDecimals < 0 || options.ImpliedDecimals > maxImpliedDecimals {
		return nil, fmt.Errorf("implied_decimals is %d: use 0 to %d", options.ImpliedDecimals, maxImpliedDecimals)
	}
	numbers := numberReader{mark: options.Decimal, implied: options.ImpliedDecimals, overpunch: options.Overpunch}
	column := parseType(postgresType)
	p := &Parser{nulls: options.Nulls}
	switch column.name {
	case "smallint", "int2":
		p.convert = numbers.integer("smallint", 16)
	case "integer", "int", "int4":
		p.convert = numbers.integer("integer", 32)
	case "bigint", "int8":
		p.convert = numbers.integer("bigint", 64)
	case "numeric", "decimal":
		p.convert = numbers.numeric(column.modifier(0, 0), column.modifier(1, 0))
	case "real", "float4":
		p.convert = numbers.float("real", 32)
	case "double precision", "double", "float8", "float":
		p.convert = numbers.float("double precision", 64)
	case "boolean", "bool":
		p.convert = convertBoolean
	case "date":
		p.convert = dates.date
	case "time", "time without time zone":
		p.convert = timeOfDay(column.modifier(0, microsecondDigits))
	case "timestamp", "timestamp without time zone":
		p.convert = dates.timestamp(column.modifier(0, microsecondDigits), false)
	case "timestamptz", "timestamp with time zone":
		p.convert = dates.timestamp(column.modifier(0, microsecondDigits), true)
	case "uuid":
		p.convert = convertUUID
	case "json":
		p.convert = convertJSON
	case "jsonb":
		p.convert = convertJSONB
	case "character varying", "varchar":
		p.convert, p.textual = limitedText(column.modifier(0, 0)), true
	case "character", "char":
		p.convert, p.textual = paddedText(column.modifier(0, 1)), true
	default:
		p.convert, p.textual = convertText, true
	}
	return p, nil
}

var (
	errFailedCell = badValue("the cell holds an error, or a formula that was never calculated")
	errOpaque     = badValue("has no text of its own: convert it to text in the source's query, or read its parts by name")
)

// Append appends the field's value to dst. After null or an error, which is a
// [*ValueError] or an [*AmbiguousError], it returns dst as it was. For types
// other than text, a blank field is null.
func (p *Parser) Append(dst []byte, field Field) (out []byte, null bool, err error) {
	if !p.textual {
		field.Text = bareText(field.Text, false)
	}
	if field.Text == nil {
		return dst, true, nil
	}
	for _, spelling := range p.nulls {
		if string(field.Text) == spelling {
			return dst, true, nil
		}
	}
	switch field.Kind {
	case Failed:
		return dst, false, errFailedCell
	case Opaque:
		return dst, false, errOpaque
	}
	if out, err = p.convert(dst, field); err == nil {
		return out, false, nil
	}
	if bytes.IndexByte(field.Text, 0) >= 0 {
		err = errNUL
	}
	return dst, false, err
}

// columnType is a type's name, and apart from it the numbers in its parentheses.
type columnType struct {
	name      string
	modifiers []int
}

var typeModifiers = regexp.MustCompile(`\s*\(\s*(\d{1,8})\s*(?:,\s*(-?\d{1,4})\s*)?\)`)

func parseType(postgresType string) columnType {
	column := columnType{name: strings.ToLower(strings.TrimSpace(typeModifiers.ReplaceAllString(postgresType, "")))}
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
