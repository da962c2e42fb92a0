package forms

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const (
	maxRecordKinds = 200
	maxFields      = 2000
	maxLineChars   = 1 << 16
	maxDecimals    = 30
)

// The formats of a text file.
const (
	fixedFormat     = "fixed"
	delimitedFormat = "delimited"
)

var lineEnds = map[string]string{"crlf": "\r\n", "lf": "\n", "none": ""}

// A textFile is the layout of a delimited or fixed-width file.
type textFile struct {
	Name   string `yaml:"name"`
	Format string `yaml:"format"`
	// Encoding is ASCII by default in a fixed-width file, and UTF-8 in a delimited one.
	Encoding string `yaml:"encoding"`
	LineEnd  string `yaml:"line_end"`
	// Length is that of every line of a fixed-width file.
	Length    int    `yaml:"length"`
	Delimiter string `yaml:"delimiter"`
	Header    *bool  `yaml:"header"`
	// AllowFormulas lets through text that a spreadsheet would calculate.
	AllowFormulas bool `yaml:"allow_formulas"`
	// Fields are those that the lines of every set have, before their own.
	Fields  []*field  `yaml:"fields"`
	Records []*record `yaml:"records"`
}

// A record is a line for each row of a set or, without a set, one line such as a trailer.
type record struct {
	Set string `yaml:"set"`
	// Fields may be left out in a delimited file, which then has all of the set's columns.
	Fields []*field `yaml:"fields"`
}

// A field is one value of a line, and how it is spelled. The spellings have the names that a load gives them.
type field struct {
	source `yaml:",inline"`
	// Total names a figure of the transmittal.
	Total string `yaml:"total"`
	// Name is its heading, by default its column's name.
	Name   string `yaml:"name"`
	Start  int    `yaml:"start"`
	Length int    `yaml:"length"`
	Align  string `yaml:"align"`
	Pad    string `yaml:"pad"`
	// Required makes a problem of a blank.
	Required bool `yaml:"required"`

	Translate       map[string]string `yaml:"translate"`
	Decimals        *int              `yaml:"decimals"`
	ImpliedDecimals *int              `yaml:"implied_decimals"`
	Overpunch       bool              `yaml:"overpunch"`
	DateFormat      string            `yaml:"date_format"`
	CenturyStart    int               `yaml:"century_start"`

	dates *pgvalue.DateWriter
}

// A total is one figure of a transmittal: the sum of a column, or else a count of lines.
type total struct {
	Name string `yaml:"name"`
	// Set limits it to one set's lines, and Where to those with one of these values in each of these columns.
	Set   string              `yaml:"set"`
	Where map[string][]string `yaml:"where"`
	Sum   string              `yaml:"sum"`
}

func (d *definition) prepareFile() error {
	totals := map[string]bool{}
	for i, t := range d.Transmittal {
		if t == nil || t.Name == "" || totals[t.Name] {
			return fmt.Errorf("transmittal: total %d needs a name of its own", i+1)
		}
		totals[t.Name] = true
	}
	if len(totals) > maxRecordKinds {
		return fmt.Errorf("a transmittal has at most %d totals", maxRecordKinds)
	}
	if err := d.File.prepare(); err != nil {
		return fmt.Errorf("file: %w", err)
	}
	for i, r := range d.File.Records {
		if err := r.prepare(d.File, totals); err != nil {
			return fmt.Errorf("file: record %d: %w", i+1, err)
		}
	}
	return nil
}

func (f *textFile) fixed() bool { return f.Format == fixedFormat }

func (f *textFile) prepare() error {
	_, badEncoding := chars.EncoderFor(f.Encoding)
	if err := cmp.Or(badEncoding, badinput.CheckChoice("line_end", f.LineEnd, "crlf", "lf", "none")); err != nil {
		return err
	}
	f.LineEnd = cmp.Or(f.LineEnd, "crlf")
	switch name := baseName(f.Name); {
	case strings.Trim(name, "./") == "":
		return errors.New("it needs a name, such as premiums.txt")
	case chars.WidthOf(f.Encoding) == chars.OtherWidth:
		return fmt.Errorf("encoding is %.40q: use utf-8, or an encoding of single bytes such as windows-1252 or ebcdic", f.Encoding)
	case len(f.Records) == 0 || len(f.Records) > maxRecordKinds:
		return fmt.Errorf("it needs from 1 to %d records", maxRecordKinds)
	case f.fixed():
		return f.prepareFixed()
	case f.Format == delimitedFormat:
		return f.prepareDelimited()
	}
	return fmt.Errorf("format is %.20q: use %s or %s", f.Format, fixedFormat, delimitedFormat)
}

func (f *textFile) prepareFixed() error {
	switch {
	case f.Length < 1 || f.Length > maxLineChars:
		return fmt.Errorf("it needs the length of its lines, from 1 to %d", maxLineChars)
	case f.Delimiter != "" || f.Header != nil || f.AllowFormulas:
		return errors.New("delimiter, header and allow_formulas go with format delimited")
	}
	return nil
}

func (f *textFile) prepareDelimited() error {
	f.Delimiter = cmp.Or(f.Delimiter, ",")
	if f.Delimiter == "tab" {
		f.Delimiter = "\t"
	}
	switch {
	case len(f.Delimiter) != 1 || strings.ContainsAny(f.Delimiter, "\"\r\n"):
		return fmt.Errorf("delimiter is %.20q: use one ASCII character, or tab", f.Delimiter)
	case f.Length != 0 || f.LineEnd == "none":
		return errors.New("length, and a line_end of none, go with format fixed")
	}
	return nil
}

func (r *record) prepare(file *textFile, totals map[string]bool) error {
	if r != nil && r.Set != "" {
		r.Fields = slices.Concat(file.Fields, r.Fields)
	}
	if r == nil || len(r.Fields) == 0 && (file.fixed() || r.Set == "") {
		return errors.New("it needs fields")
	}
	if len(r.Fields) > maxFields {
		return fmt.Errorf("it has more than %d fields", maxFields)
	}
	for i, f := range r.Fields {
		if err := f.prepare(file, r, totals); err != nil {
			return fmt.Errorf("field %d: %w", i+1, err)
		}
	}
	slices.SortStableFunc(r.Fields, func(a, b *field) int { return a.Start - b.Start })
	for i := 1; file.fixed() && i < len(r.Fields); i++ {
		if before := r.Fields[i-1]; before.Start+before.Length > r.Fields[i].Start {
			return fmt.Errorf("the fields at %s and %s overlap", before.position(), r.Fields[i].position())
		}
	}
	return nil
}

func (f *field) position() string {
	if f.Length == 1 {
		return fmt.Sprintf("position %d", f.Start)
	}
	return fmt.Sprintf("position %d-%d", f.Start, f.Start+f.Length-1)
}

func (f *field) spellsNumber() bool {
	return f.Decimals != nil || f.ImpliedDecimals != nil || f.Overpunch
}

// scale is the number of decimals that it asks for, if it does.
func (f *field) scale() *int { return cmp.Or(f.Decimals, f.ImpliedDecimals) }

func (f *field) prepare(file *textFile, r *record, totals map[string]bool) (err error) {
	switch {
	case f == nil || f.count()+countTrue(f.Total != "") != 1:
		return errors.New("give one of column, param, value and total")
	case f.Column != "" && r.Set == "":
		return errors.New("a column needs its record to have a set")
	case f.Total != "" && !totals[f.Total]:
		return fmt.Errorf("the transmittal has no total %.63q", f.Total)
	case f.Decimals != nil && f.ImpliedDecimals != nil:
		return errors.New("give decimals or implied_decimals, not both")
	case f.scale() != nil && (*f.scale() < 0 || *f.scale() > maxDecimals):
		return fmt.Errorf("a number has from 0 to %d decimals", maxDecimals)
	case countTrue(f.spellsNumber(), f.DateFormat != "", f.Translate != nil) > 1:
		return errors.New("give the settings of a number, a date_format or a translation, and only one of them")
	}
	_, badValue := literal(&f.Value)
	if err := cmp.Or(badValue, f.checkPlace(file)); err != nil {
		return err
	}
	if f.DateFormat != "" {
		f.dates, err = pgvalue.NewDateWriter(pgvalue.ValueOptions{DateFormat: f.DateFormat, CenturyStart: f.CenturyStart})
	}
	return err
}

func (f *field) checkPlace(file *textFile) error {
	if !file.fixed() {
		if f.Start != 0 || f.Length != 0 || f.Align+f.Pad != "" {
			return errors.New("start, length, align and pad go with format fixed")
		}
		return nil
	}
	if min(f.Start, f.Length) < 1 || f.Length > file.Length || f.Start > file.Length-f.Length+1 {
		return fmt.Errorf("it needs a start and a length within the line's %d characters", file.Length)
	}
	if f.Align == "left" && f.Pad == "zeros" {
		return errors.New("zeros go on the left, since on the right they would change the value: remove align")
	}
	return cmp.Or(badinput.CheckChoice("align", f.Align, "left", "right"), badinput.CheckChoice("pad", f.Pad, "zeros", "spaces"))
}
