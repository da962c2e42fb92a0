package totals

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

const (
	// maxTotals bounds those of a file, and those in force. Each run of a pattern reads them all.
	maxTotals      = 100_000
	maxFieldBytes  = 64
	listedProblems = 10
)

var errTooMany = model.TooLarge("there can be at most %d totals: load quarters or years in place of months", maxTotals)

var columns = []string{"company_code", "state", "line", "period", "measure", "amount"}

// fileReader turns the records of one file into totals.
type fileReader struct {
	*tabular.Reader
	lines        []string
	text, amount *pgvalue.Parser
}

// readFile refuses the whole file if any line is wrong, since books with a total missing would seem to be tied.
func readFile(file model.Upload, settings loads.FileOptions, lines []string) (totals []books.Total, ignored []string, err error) {
	reader, err := tabular.Open(file.Body, file.Name, columns, settings.ReadOptions)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	missing := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return reader.Index(name) >= 0 })
	if len(missing) > 0 {
		return nil, nil, model.Invalid(
			"the file has no column %s: totals need %s",
			strings.Join(missing, ", "),
			strings.Join(columns, ", "),
		)
	}
	text, textErr := pgvalue.NewParser("text", settings.ValueOptions)
	amount, amountErr := pgvalue.NewParser("numeric", settings.ValueOptions)
	if err := cmp.Or(textErr, amountErr); err != nil {
		return nil, nil, model.Invalid("%v", err)
	}
	f := &fileReader{Reader: reader, lines: lines, text: text, amount: amount}
	totals, err = f.readAll()
	return totals, reader.Unmatched(), err
}

func (f *fileReader) readAll() (totals []books.Total, err error) {
	type identity struct {
		books.Account
		period string
	}
	firstLines := map[identity]int{}
	var problems []string
	for len(problems) < listedProblems {
		record, err := f.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if record.Skip {
			continue
		}
		total, err := f.totalOf(record)
		id := identity{total.Account, total.Period}
		switch {
		case err != nil:
			problems = append(problems, fmt.Sprintf("line %d: %v", record.Line, err))
		case firstLines[id] != 0:
			problems = append(
				problems,
				fmt.Sprintf("line %d: it is the same total as line %d: add the two up", record.Line, firstLines[id]),
			)
		case len(totals) == maxTotals:
			return nil, errTooMany
		default:
			firstLines[id] = record.Line
			totals = append(totals, total)
		}
	}
	if len(problems) > 0 {
		return nil, model.Invalid("no total was loaded:\n%s", strings.Join(problems, "\n"))
	}
	if len(totals) == 0 {
		return nil, model.Invalid("the file has no totals")
	}
	return totals, nil
}

func (f *fileReader) totalOf(record *tabular.Record) (total books.Total, err error) {
	if record.Problem != "" {
		return total, errors.New(record.Problem)
	}
	// The first value that cannot be read is the one to report.
	read := func(column string, parser *pgvalue.Parser) string {
		value, failure := valueOf(record.Fields[f.Index(column)], parser)
		if failure != nil && err == nil {
			err = fmt.Errorf("%s: %w", column, failure)
		}
		return value
	}
	total.FileLine = int64(record.Line)
	total.Company = read("company_code", f.text)
	total.State = strings.ToUpper(read("state", f.text))
	line := read("line", f.text)
	period := read("period", f.text)
	total.Measure = books.Measure(nameOf(read("measure", f.text)))
	total.Amount = read("amount", f.amount)
	known := slices.IndexFunc(f.lines, func(name string) bool { return nameOf(name) == nameOf(line) })
	switch {
	case err != nil:
		return total, err
	case !stateForm.MatchString(total.State):
		return total, fmt.Errorf("the state is %q: write its postal code, such as ND", total.State)
	case known < 0:
		return total, fmt.Errorf("the line is %q: write one of %s", line, strings.Join(f.lines, ", "))
	case !slices.Contains(books.Measures, total.Measure):
		return total, fmt.Errorf("the measure is %q: write written_premium, paid_loss or outstanding_loss", total.Measure)
	case !plainAmount.MatchString(total.Amount):
		return total, fmt.Errorf("the amount is %s: it can have at most 20 digits on each side of the point", total.Amount)
	}
	total.Line = f.lines[known]
	total.Period, err = periodOf(period)
	return total, err
}

func valueOf(field pgvalue.Field, parser *pgvalue.Parser) (string, error) {
	parsed, _, err := parser.Append(nil, field)
	value := string(pgvalue.BareText(parsed, false))
	switch {
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("is blank")
	case len(value) > maxFieldBytes:
		return "", fmt.Errorf("is over %d bytes", maxFieldBytes)
	}
	return value, nil
}

var (
	stateForm   = regexp.MustCompile(`^[A-Z]{2}$`)
	plainAmount = regexp.MustCompile(`^-?\d{1,20}(\.\d{1,20})?$`)

	yearThenQuarter = regexp.MustCompile(`^(\d{4})[-/ ]?[Qq]([1-4])$`)
	quarterThenYear = regexp.MustCompile(`^[Qq]([1-4])[-/ ]?(\d{4})$`)
)

// monthLayouts include the first day of a month, which is what a spreadsheet makes of 2025-12.
var monthLayouts = []string{"2006-1", "2006/1", "200601", "1/2006", "1-2006", "Jan 2006", "Jan-2006", "January 2006", time.DateOnly}

// periodOf spells a period as 2025, 2025-Q4 or 2025-12. It refuses any other day, such as 2025-12-31, which may end any of the three.
func periodOf(text string) (string, error) {
	period := yearThenQuarter.ReplaceAllString(text, "$1-Q$2")
	period = quarterThenYear.ReplaceAllString(period, "$2-Q$1")
	for _, layout := range monthLayouts {
		if day, err := time.Parse(layout, text); err == nil && day.Day() == 1 {
			period = day.Format(edits.MonthLayout)
		}
	}
	_, err := edits.MonthsOf(period)
	return period, err
}

// nameOf spells words such as "Written Premium" as a name.
func nameOf(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '_' })
	return strings.Join(words, "_")
}
