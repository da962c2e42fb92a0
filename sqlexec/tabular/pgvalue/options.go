package pgvalue

import "cmp"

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
