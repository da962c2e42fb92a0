package tabular

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// ReadOptions say how a file is laid out. The zero value suits most files.
type ReadOptions struct {
	// Format is csv, tsv, fixed, xml, json, jsonl or xlsx. By default it follows from
	// Layout or Record, then from the file's name, and is otherwise csv.
	Format Format `json:"format,omitempty" yaml:"format,omitempty"`
	// Encoding is an IANA name, or "ebcdic" for IBM037. By default text must be
	// UTF-8. A byte order mark overrides it.
	Encoding string `json:"encoding,omitempty" yaml:"encoding,omitempty"`
	// Delimiter is one character, or "tab". By default the header shows whether
	// it is a comma, semicolon, tab or bar.
	Delimiter string `json:"delimiter,omitempty" yaml:"delimiter,omitempty"`
	// Quotes says whether a field can be in quotes. By default it can, but a quote
	// that would join lines which are whole records stops the load.
	Quotes Quotes `json:"quotes,omitempty" yaml:"quotes,omitempty"`
	// HeaderRow is the header's line or row. By default it is looked for.
	HeaderRow int `json:"header_row,omitempty" yaml:"header_row,omitempty"`
	// Columns names the fields of a CSV file or sheet that has no header, or
	// whose HeaderRow is to be passed over. In XML and JSON Lines it lists the
	// only keys to read.
	Columns []string `json:"columns,omitempty" yaml:"columns,omitempty"`
	// Totals is what becomes of a row that adds up others. The default is reject.
	Totals Totals `json:"totals,omitempty" yaml:"totals,omitempty"`
	// KeepSpaces keeps the spaces around unquoted CSV fields, cells and XML text.
	KeepSpaces bool `json:"keep_spaces,omitempty" yaml:"keep_spaces,omitempty"`
	// Sheet is by default the one visible sheet that has the expected columns.
	Sheet string `json:"sheet,omitempty" yaml:"sheet,omitempty"`
	// Member is the file to read from a zip archive that holds several.
	Member string `json:"member,omitempty" yaml:"member,omitempty"`
	// Record is the XML element that holds a record. The default is the root's children.
	Record string `json:"record,omitempty" yaml:"record,omitempty"`
	// Layout describes a fixed-width file.
	Layout *Layout `json:"layout,omitempty" yaml:"layout,omitempty"`
}

// Quotes says what a quotation mark means in delimited text.
type Quotes string

// The values of [ReadOptions.Quotes].
const (
	DoubleQuotes Quotes = "double"
	NoQuotes     Quotes = "none"
)

// Totals says what becomes of a totals row.
type Totals string

// The values of [ReadOptions.Totals].
const (
	RejectTotals Totals = "reject"
	SkipTotals   Totals = "skip"
	LoadTotals   Totals = "load"
)

// Validate reports a wrong option without needing a file. [Open] calls it.
func (o ReadOptions) Validate() error {
	if err := cmp.Or(
		badinput.CheckChoice("format", o.Format, CSV, TSV, FixedWidth, XML, JSON, JSONLines, XLSX),
		badinput.CheckChoice("quotes", o.Quotes, DoubleQuotes, NoQuotes),
		badinput.CheckChoice("totals", o.Totals, RejectTotals, SkipTotals, LoadTotals),
	); err != nil {
		return err
	}
	if _, err := chars.DecoderFor(o.Encoding); err != nil {
		return err
	}
	switch delimiter := o.delimiter(); {
	case len(delimiter) > 1 || strings.ContainsAny(delimiter, "\"\r\n"):
		return fmt.Errorf("delimiter is %q: use one ASCII character, or tab", o.Delimiter)
	case o.HeaderRow < 0:
		return fmt.Errorf("header_row is %d: rows count from 1", o.HeaderRow)
	case o.Format != "" && (o.Format == FixedWidth) != (o.Layout != nil):
		return fmt.Errorf("format is %s: a layout goes with format fixed, which needs one", o.Format)
	case o.Layout != nil && o.Layout.Positions == InBytes && chars.WidthOf(o.Encoding) == chars.OtherWidth:
		return fmt.Errorf("layout: positions cannot count bytes in %s, only in UTF-8 or an encoding of single bytes", o.Encoding)
	case o.Layout != nil:
		return o.Layout.validate()
	}
	return nil
}

func (o ReadOptions) delimiter() string {
	if o.Delimiter == "tab" || o.Delimiter == `\t` || o.Delimiter == "" && o.Format == TSV {
		return "\t"
	}
	return o.Delimiter
}
