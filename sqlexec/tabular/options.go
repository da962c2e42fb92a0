package tabular

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
		checkChoice("format", o.Format, CSV, TSV, FixedWidth, XML, JSON, JSONLines, XLSX),
		checkChoice("quotes", o.Quotes, DoubleQuotes, NoQuotes),
		checkChoice("totals", o.Totals, RejectTotals, SkipTotals, LoadTotals),
	); err != nil {
		return err
	}
	if _, err := decoderFor(o.Encoding); err != nil {
		return err
	}
	switch delimiter := o.delimiter(); {
	case len(delimiter) > 1 || strings.ContainsAny(delimiter, "\"\r\n"):
		return fmt.Errorf("delimiter is %q: use one ASCII character, or tab", o.Delimiter)
	case o.HeaderRow < 0:
		return fmt.Errorf("header_row is %d: rows count from 1", o.HeaderRow)
	case o.Format != "" && (o.Format == FixedWidth) != (o.Layout != nil):
		return fmt.Errorf("format is %s: a layout goes with format fixed, which needs one", o.Format)
	case o.Layout != nil && o.Layout.Positions == InBytes && widthOf(o.Encoding) == otherWidth:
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

// ValueOptions say how values are spelled. Each applies only to the types that
// it concerns, so one set can serve a whole file.
type ValueOptions struct {
	// Nulls are spellings of null besides an empty field, such as "N/A".
	Nulls []string `json:"nulls,omitempty" yaml:"nulls,omitempty"`
	// Decimal is the decimal mark. By default it is a point, and a comma that
	// could be one is ambiguous.
	Decimal DecimalMark `json:"decimal,omitempty" yaml:"decimal,omitempty"`
	// ImpliedDecimals is how many digits are decimals in a number that shows no mark.
	ImpliedDecimals int `json:"implied_decimals,omitempty" yaml:"implied_decimals,omitempty"`
	// Overpunch reads a last character { or A–I as +0…9, and } or J–R as −0…9.
	Overpunch bool `json:"overpunch,omitempty" yaml:"overpunch,omitempty"`
	// DateOrder is needed for dates in digits that do not start with a full year.
	DateOrder DateOrder `json:"date_order,omitempty" yaml:"date_order,omitempty"`
	// DateFormat replaces the usual spellings, except YYYY-MM-DD. It is made of
	// YYYY, YY, MM, MON, DD, DDD, HH24, MI, SS and punctuation.
	DateFormat string `json:"date_format,omitempty" yaml:"date_format,omitempty"`
	// CenturyStart is the first of the hundred years that a two-digit year can mean.
	CenturyStart int `json:"century_start,omitempty" yaml:"century_start,omitempty"`
	// TimeZone, an IANA name, is the zone of times that show none, and of a
	// column of type timestamp.
	TimeZone string `json:"time_zone,omitempty" yaml:"time_zone,omitempty"`
}

// DecimalMark is the character between a number's whole part and its fraction.
type DecimalMark string

// The values of [ValueOptions.Decimal].
const (
	DecimalPoint DecimalMark = "point"
	DecimalComma DecimalMark = "comma"
)

// DateOrder is the order of a date's month, day and year.
type DateOrder string

// The values of [ValueOptions.DateOrder].
const (
	MonthFirst DateOrder = "mdy"
	DayFirst   DateOrder = "dmy"
	YearFirst  DateOrder = "ymd"
)

// Or fills the options that are not set from fallback: a field's from its file's.
func (o ValueOptions) Or(fallback ValueOptions) ValueOptions {
	if o.Nulls == nil {
		o.Nulls = fallback.Nulls
	}
	o.Decimal = cmp.Or(o.Decimal, fallback.Decimal)
	o.ImpliedDecimals = cmp.Or(o.ImpliedDecimals, fallback.ImpliedDecimals)
	o.Overpunch = o.Overpunch || fallback.Overpunch
	o.DateOrder = cmp.Or(o.DateOrder, fallback.DateOrder)
	o.DateFormat = cmp.Or(o.DateFormat, fallback.DateFormat)
	o.CenturyStart = cmp.Or(o.CenturyStart, fallback.CenturyStart)
	o.TimeZone = cmp.Or(o.TimeZone, fallback.TimeZone)
	return o
}

// Validate reports a wrong option without needing a column.
func (o ValueOptions) Validate() error {
	_, err := NewParser("text", o)
	return err
}

// checkChoice accepts one of choices, or nothing.
func checkChoice[T ~string](setting string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %q: use one of %v", setting, value, choices)
}
