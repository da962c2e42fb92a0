// Package pgvalue turns a field, as a file or a database spells it, into the text that Postgres would print for
// its column. Nothing is cut, rounded or guessed on the way. Start at [NewParser].
package pgvalue

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// Parser turns the fields of one column into the text that Postgres itself would
// print for them, with DateStyle ISO and TimeZone UTC. It refuses what the column
// would cut, round or reinterpret. It is safe for concurrent use, and does not
// allocate for the usual spellings.
//
// Postgres may print the same value differently for money, jsonb, a range, a type
// that passes through, and a large number that lies halfway between two floats.
type Parser struct {
	nulls []string
	// textual marks a type for which spaces and the empty string are values.
	textual bool
	convert converter
}

// A converter appends the canonical text of a field that is not null.
type converter func(dst []byte, field Field) ([]byte, error)

// NewParser returns the parser for a type as format_type names it, such as
// "numeric(12,2)" or "date[]", or by a usual alias. A type of the carrier's own is
// described by what it holds: "range(date)", "multirange(date)" or "row(date, text)".
// A type that it does not know passes through as text, for Postgres to check.
func NewParser(postgresType string, options ValueOptions) (*Parser, error) {
	const maxImpliedDecimals = 30
	dates, err := newDateReader(options)
	if err = cmp.Or(err, badinput.CheckChoice("decimal", options.Decimal, DecimalPoint, DecimalComma)); err != nil {
		return nil, err
	}
	if options.ImpliedDecimals < 0 || options.ImpliedDecimals > maxImpliedDecimals {
		return nil, fmt.Errorf("implied_decimals is %d: use 0 to %d", options.ImpliedDecimals, maxImpliedDecimals)
	}
	numbers := numberReader{mark: options.Decimal, implied: options.ImpliedDecimals, overpunch: options.Overpunch}
	return spellings{nulls: options.Nulls, numbers: numbers, dates: dates}.parser(postgresType), nil
}

var (
	errFailedCell = badinput.Valuef("the cell holds an error, or a formula that was never calculated")
	errOpaque     = badinput.Valuef("has no text of its own: convert it to text in the source's query, or read its parts by name")
)

// Append appends the field's value to dst. After null or an error, which is a
// [*ValueError] or an [*AmbiguousError], it returns dst as it was. For types
// other than text, a blank field is null.
func (p *Parser) Append(dst []byte, field Field) (out []byte, null bool, err error) {
	if !p.textual {
		field.Text = BareText(field.Text, false)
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
	out, err = p.convert(dst, field)
	if err == nil {
		return out, false, nil
	}
	if bytes.IndexByte(field.Text, 0) >= 0 {
		err = errNUL
	}
	return dst, false, err
}
