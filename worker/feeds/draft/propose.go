// Package draft proposes a feed's definition from a sample, and turns a
// definition into a workbook for an analyst to edit, and back.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/likeness"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// A sample ends at either bound.
const (
	sampleRecords = 1000
	sampleBytes   = 8 << 20
)

// Proposal is a definition for a person to check.
type Proposal struct {
	settings settings
	columns  []column
}

type settings struct {
	Name              string        `yaml:"name"`
	Table             string        `yaml:"table"`
	Key               mapping.Names `yaml:"key,omitempty"`
	Ignore            mapping.Names `yaml:"ignore,omitempty"`
	loads.FileOptions `yaml:",inline"`
}

// column is a column of the table, and how to fill it. Without From, nothing was found.
type column struct {
	*bulk.Column
	field mapping.Field
	notes []string
	// example is a value of the sample. It goes into a workbook, and never into a definition.
	example string
}

// sample has the values of each of the source's columns that are not null.
type sample [][]pgvalue.Field

func readSample(reader *tabular.Reader) (sample, error) {
	values := make(sample, len(reader.Columns()))
	for count, size := 0, 0; count < sampleRecords && size < sampleBytes; count++ {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		} else if record.Problem != "" || record.Skip {
			continue
		}
		for i, field := range record.Clone().Fields {
			if len(field.Text) > 0 {
				values[i], size = append(values[i], field), size+len(field.Text)+32
			}
		}
	}
	return values, nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// Propose pairs a sample's columns with a table's, and works out how their values are spelled.
func Propose(name string, table *bulk.Table, reader *tabular.Reader, options loads.FileOptions) (*Proposal, error) {
	values, err := readSample(reader)
	if err != nil {
		return nil, err
	}
	p := &Proposal{settings: settings{Name: notInName.ReplaceAllString(name, "-"), Table: table.Name, FileOptions: options}}
	for _, c := range table.Columns {
		if !c.Computed {
			p.columns = append(p.columns, column{Column: &c})
		}
	}
	used := p.pair(reader, values)
	var filled []string
	for i := range p.columns {
		c := &p.columns[i]
		switch {
		case c.field.From != nil:
			filled = append(filled, c.Name)
			c.study(values[slices.Index(reader.Columns(), c.field.From[0])], options.ValueOptions)
		case table.Needs(c.Column):
			c.notes = append(c.notes, "needs a value, and nothing in the sample fits")
		}
	}
	p.settings.Key = table.KeyAmong(filled)
	for i, name := range reader.Columns() {
		if !used[i] {
			p.settings.Ignore = append(p.settings.Ignore, name)
		}
	}
	return p, nil
}

var lastCommaFirst = regexp.MustCompile(`^\pL[^,\d]*, ?\pL[^,\d]*$`)

const (
	// partLikeness ranks a part of a full name above every match but a header with the same words.
	partLikeness  = 0.99
	leastLikeness = 0.6
)

// namePart returns the part of a person's name that a column is for, as in last_name or first, and not last_paid.
func namePart(column []string) string {
	at := slices.IndexFunc(column, func(word string) bool { return word == "last" || word == "first" || word == "middle" })
	if at < 0 || slices.ContainsFunc(column[at+1:], func(word string) bool { return word != "name" }) {
		return ""
	}
	return column[at]
}

// pair takes equal names first, then the parts of a full name, and then the likest names whose values fit.
func (p *Proposal) pair(reader *tabular.Reader, values sample) (used map[int]bool) {
	headers := reader.Columns()
	used = map[int]bool{}
	for i, c := range p.columns {
		if source := reader.Index(c.Name); source >= 0 {
			p.columns[i].field.From, used[source] = mapping.Names{headers[source]}, true
		}
	}
	type candidate struct {
		column *column
		source int
		score  float64
		part   string
	}
	var candidates []candidate
	for source, header := range headers {
		own := likeness.Words(header)
		isFullName := slices.Contains(own, "name") && len(values[source]) > 0 &&
			!slices.ContainsFunc(values[source], func(f pgvalue.Field) bool { return !lastCommaFirst.Match(f.Text) })
		for i := range p.columns {
			c, wanted := &p.columns[i], likeness.Words(p.columns[i].Name)
			fits := func() bool {
				return c.bestSpelling(values[source], p.settings.ValueOptions).failed*2 <= len(values[source])
			}
			if part := namePart(wanted); isFullName && part != "" && fits() {
				candidates = append(candidates, candidate{c, source, partLikeness, part})
			} else if score := likeness.Of(own, wanted); score >= leastLikeness && fits() {
				candidates = append(candidates, candidate{c, source, score, ""})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	for _, pair := range candidates {
		if c := pair.column; c.field.From == nil && (!used[pair.source] || pair.part != "") {
			c.field.From = mapping.Names{headers[pair.source]}
			c.field.Part = pair.part
			used[pair.source] = true
			c.notes = append(c.notes, "a guess from the name")
		}
	}
	return used
}

// spelling is the outcome of reading a column's values with some options.
type spelling struct {
	options pgvalue.ValueOptions
	failed  int
	// ambiguity is what the sample leaves open, and reason why its first failure failed.
	ambiguity *badinput.AmbiguousError
	reason    error
}

func (c *column) read(values []pgvalue.Field, own, file pgvalue.ValueOptions) spelling {
	s := spelling{options: own}
	parser, _ := pgvalue.NewParser(c.ReadAs, own.Or(file)) // The file's options have been checked.
	for _, value := range values {
		_, _, err := parser.Append(nil, value)
		if ambiguous, ok := errors.AsType[*badinput.AmbiguousError](err); ok {
			s.ambiguity = cmp.Or(s.ambiguity, ambiguous)
		} else if err != nil {
			s.failed, s.reason = s.failed+1, cmp.Or(s.reason, err)
		}
	}
	return s
}

var choices = map[string][]pgvalue.ValueOptions{
	"date_order": {{DateOrder: pgvalue.MonthFirst}, {DateOrder: pgvalue.DayFirst}, {DateOrder: pgvalue.YearFirst}},
	"decimal":    {{Decimal: pgvalue.DecimalPoint}, {Decimal: pgvalue.DecimalComma}},
}

// bestSpelling chooses a date_order or decimal only if one choice reads more of the sample than any other.
func (c *column) bestSpelling(values []pgvalue.Field, file pgvalue.ValueOptions) spelling {
	plain := c.read(values, pgvalue.ValueOptions{}, file)
	if plain.ambiguity == nil || choices[plain.ambiguity.Setting] == nil {
		return plain
	}
	var tried []spelling
	for _, choice := range choices[plain.ambiguity.Setting] {
		tried = append(tried, c.read(values, choice, file))
	}
	slices.SortStableFunc(tried, func(a, b spelling) int { return a.failed - b.failed })
	if tried[0].failed == tried[1].failed {
		return plain
	}
	return tried[0]
}

func (c *column) study(values []pgvalue.Field, file pgvalue.ValueOptions) {
	if len(values) > 0 {
		c.example = fmt.Sprintf("%.100s", strings.ToValidUTF8(string(values[0].Text), "?"))
	}
	if c.field.Part != "" {
		return
	}
	s := c.bestSpelling(values, file)
	c.field.ValueOptions = s.options
	if s.ambiguity != nil {
		c.notes = append(c.notes, s.ambiguity.Error())
	}
	if s.failed > 0 {
		c.notes = append(c.notes, fmt.Sprintf("%d of %d values would be rejected; the first %v", s.failed, len(values), s.reason))
	}
}
