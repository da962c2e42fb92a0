package tabular

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// The reasons for rejecting a row that is not a record.
const (
	labelledTotal = "looks like a totals row: remove it, or set totals to skip or load"
	provenTotal   = "adds up the rows above it, as a totals row does: remove it, or set totals to skip or load"
	// doubtfulTotal is never skipped, since only a person may leave out what could be a record.
	doubtfulTotal = "may be a totals row: remove it, or set totals to load if it is a record"
	ruledLine     = "is a ruled line or a count of rows: remove it, or set totals to skip"
)

// summedRecords is how far into a file its columns are added up, unless it is known to have totals.
// Adding up all of every file would slow all loads, and by then a row's shape is evidence enough.
const summedRecords = 1000

// A totalsFinder tells a totals row by the records above it.
type totalsFinder struct {
	// records counts those so far, and inGroup those since the last totals row.
	records, inGroup int
	// filled are the columns that every record so far has filled.
	filled []int
	// sums is nil once adding up has stopped.
	sums []columnSum
	// expected is set if the settings say that the file has totals, and seen once it has had one.
	expected, seen bool
}

func newTotalsFinder(columns int, expected bool) *totalsFinder {
	f := &totalsFinder{sums: make([]columnSum, columns), expected: expected}
	for column := range columns {
		f.filled = append(f.filled, column)
	}
	return f
}

// judge gives the reason why a row is no record, or nothing. first is its first text.
// ifLast marks a reason that holds only for a file's last row.
func (f *totalsFinder) judge(row []pgvalue.Field, first []byte) (reason string, ifLast bool) {
	sparse := f.records > 0 && f.leavesBlank(row)
	bareNumbers := sparse && countWords(row) == 0
	if f.sums != nil && (bareNumbers || slices.ContainsFunc(row, hasTotalWord)) && f.addsUp(row) {
		if f.inGroup > 1 || f.seen && (sparse || endsWithTotal(first)) {
			return provenTotal, false
		}
		if bareNumbers {
			return doubtfulTotal, true
		}
	}
	if endsWithTotal(first) || sparse && startsWithTotal(first) {
		if countWords(row) == 1 {
			return doubtfulTotal, false
		}
	}
	if bareNumbers && f.records > 1 && (len(row[0].Text) == 0 || f.sums == nil) {
		return doubtfulTotal, true
	}
	return "", false
}

func (f *totalsFinder) leavesBlank(row []pgvalue.Field) bool {
	for _, column := range f.filled {
		if len(row[column].Text) == 0 {
			return true
		}
	}
	return false
}

// addsUp reports a row whose numbers are all the sums of their columns.
func (f *totalsFinder) addsUp(row []pgvalue.Field) bool {
	found := false
	for column, field := range row {
		number, ok := readRoughly(field)
		if !ok {
			continue
		}
		// 3 is the sum of 1 and 2, and also the next identifier.
		if !f.sums[column].is(number) || column == 0 && f.sums[0].isFollowedBy(number) {
			return false
		}
		found = found || number != roughNumber{}
	}
	return found
}

// addRecord takes a row that is a record.
func (f *totalsFinder) addRecord(row []pgvalue.Field) {
	f.records++
	f.inGroup++
	if f.leavesBlank(row) {
		f.filled = slices.DeleteFunc(f.filled, func(column int) bool { return len(row[column].Text) == 0 })
	}
	if f.records > summedRecords && !f.expected && !f.seen {
		f.sums = nil
	}
	for column := range f.sums {
		number, _ := readRoughly(row[column])
		f.sums[column].add(number)
	}
}

// endGroup takes note of a totals row.
func (f *totalsFinder) endGroup() {
	f.inGroup, f.seen = 0, true
	for column := range f.sums {
		f.sums[column].group = roughNumber{}
	}
}

// countWords counts the fields that are neither blank nor numbers.
func countWords(row []pgvalue.Field) int {
	count := 0
	for _, field := range row {
		field.Text = bytes.TrimSuffix(field.Text, []byte("%"))
		if _, isNumber := readRoughly(field); !isNumber && len(field.Text) > 0 {
			count++
		}
	}
	return count
}

var totalLabels = [][]byte{
	[]byte("total"), []byte("subtotal"), []byte("sub total"), []byte("sub-total"), []byte("grand total"),
}

// isTotalLabel reports text that says nothing but "total".
func isTotalLabel(text []byte) bool {
	if len(text) == 0 || strings.IndexByte("tsgTSG", text[0]) < 0 {
		return false
	}
	label := bytes.TrimRight(text, "sS: ")
	return slices.ContainsFunc(totalLabels, func(total []byte) bool { return bytes.EqualFold(label, total) })
}

func hasTotalWord(field pgvalue.Field) bool {
	return startsWithTotal(field.Text) || endsWithTotal(field.Text)
}

func startsWithTotal(text []byte) bool { return isTotalLabel(text[:chars.CountLetters(text)]) }

func endsWithTotal(text []byte) bool {
	if len(text) == 0 || chars.IsDigit(text[len(text)-1]) {
		return false
	}
	text = bytes.TrimRight(text, ": ")
	return isTotalLabel(text[bytes.LastIndexAny(text, " -")+1:])
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?(\(s\))?( affected)?\)$`)

// isRuledLine reports what sqlcmd and psql print under the header and after the rows.
func isRuledLine(row []pgvalue.Field, first []byte) bool {
	if len(first) == 0 || first[0] != '-' && first[0] != '=' && first[0] != '(' {
		return false
	}
	if first[0] == '(' {
		return filled(row) == 1 && rowCount.Match(first)
	}
	longest := 0
	for _, field := range row {
		if len(bytes.Trim(field.Text, "-=+ ")) > 0 {
			return false
		}
		longest = max(longest, len(field.Text))
	}
	return longest > 1
}
