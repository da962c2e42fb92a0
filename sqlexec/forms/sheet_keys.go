package forms

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// A keyMatcher finds the row of a sheet that has each result row's key.
type keyMatcher struct {
	*tableFiller
	// listed are the rows in which the requester wrote a key, in order.
	listed []int
	// rowOf has the row of each key, listed or appended, and taken the rows that the result has filled.
	rowOf map[string]int
	taken map[int]bool
	// numeric marks the key columns in which digits are compared as numbers, so that 2035 is 02035.
	numeric []bool
	// lastRow is the last that has a key, or the one above the table.
	lastRow int
	key     []byte
}

func (t *tableFiller) fillByKey(ctx context.Context) error {
	m := &keyMatcher{tableFiller: t, rowOf: map[string]int{}, taken: map[int]bool{}, lastRow: t.table.firstRow - 1}
	m.findListed()
	m.indexListed()
	if err := t.rows(ctx, t.set, m.fillRow); err != nil {
		return err
	}
	m.fillMissing()
	if t.summary.Appended > 0 {
		m.checkTotalsReach(m.listed, m.lastRow)
		m.checkAppendedFormulas()
	}
	return nil
}

// findListed also takes the keys that an earlier table appended just below this one's rows.
func (m *keyMatcher) findListed() {
	m.numeric = make([]bool, len(m.keys))
	for row := m.table.firstRow; row <= m.sheet.LastRow(); row++ {
		hasKey := false
		for i, column := range m.table.keys {
			cell := m.cell(row, column.column)
			if row > m.table.lastRow && !cell.Filled {
				continue
			}
			if cell.Kind == workbook.Unknown {
				const reason = "is a key, and holds an error or a formula with no stored result: open the workbook and save it"
				m.problems.add(m.place(row, column.column), reason)
				continue
			}
			hasKey = hasKey || cell.Kind != workbook.Blank
			m.numeric[i] = m.numeric[i] || cell.Kind == workbook.Number || m.keys[i].kind.isNumber()
		}
		if hasKey {
			m.listed = append(m.listed, row)
			m.lastRow = row
		} else if row > m.table.lastRow {
			break
		}
	}
	if len(m.listed) == 0 && m.table.Unlisted != appendUnlisted {
		m.problems.addf(m.keyPlace(m.table.firstRow), "rows %s list no key: check rows and keys, or set unlisted to append", m.table.Rows)
	}
}

func (m *keyMatcher) keyPlace(row int) place { return m.place(row, m.table.keys[0].column) }

func (m *keyMatcher) indexListed() {
	var shown []byte
	for _, row := range m.listed {

		m.key = m.key[:0]
		for i, column := range m.table.keys {
			shown = m.sheet.AppendShown(shown[:0], m.cell(row, column.column))
			m.addToKey(i, shown)
		}
		first, repeated := m.rowOf[string(m.key)]
		if !repeated {
			m.rowOf[string(m.key)] = row
		} else if !m.isSubtotal(row) {
			m.problems.addf(m.keyPlace(row), "repeats the key %s, which is also in %s", m.listedKey(row), m.keyPlace(first))
		}
	}
}

// keySeparator cannot be in a result's text.
const keySeparator = "\x00"

// addToKey appends one part of a key, in the spelling that a cell and a result have in common.
func (m *keyMatcher) addToKey(part int, text []byte) {
	text = bytes.TrimSpace(text)
	value := figure{m.keys[part].kind, text}
	switch {
	case len(text) == 0:
	case value.kind == booleanFigure:
		text = bytes.ToLower(text[:1])
	case value.kind == dateFigure:
		if moment, ok := value.moment(); ok {
			text = bytes.TrimSuffix(moment.AppendFormat(nil, time.DateTime+".999"), []byte(" 00:00:00"))
		}
	case value.kind.isNumber(), m.numeric[part] && isDecimal(text):
		if digits, err := value.digits(); err == nil {
			text = withoutTrailingZeros(digits)
		}
	}
	m.key = append(append(m.key, text...), keySeparator...)
}

// isDecimal is false for a code such as 1E5, which would read as a number.
func isDecimal(text []byte) bool { return chars.IsDigits(text) || isPlainNumber(text) }

func withoutTrailingZeros(number []byte) []byte {
	if !bytes.Contains(number, []byte(".")) {
		return number
	}
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}

// shownKey spells a key for a message.
func (m *keyMatcher) shownKey(part func(i int) []byte) string {
	var parts []string
	for i := range m.keys {
		if text := part(i); len(text) > 0 {
			parts = append(parts, strconv.Quote(fmt.Sprintf("%.40s", text)))
		} else {
			parts = append(parts, "null")
		}
	}
	return strings.Join(parts, ", ")
}

func (m *keyMatcher) resultKey(values [][]byte) string {
	return m.shownKey(func(i int) []byte { return values[m.keys[i].index] })
}

func (m *keyMatcher) listedKey(row int) string {
	return m.shownKey(func(i int) []byte { return m.sheet.AppendShown(nil, m.cell(row, m.table.keys[i].column)) })
}

func (m *keyMatcher) fillRow(values [][]byte) error {
	m.key = m.key[:0]
	for i, column := range m.keys {
		m.addToKey(i, values[column.index])
	}
	row, listed := m.rowOf[string(m.key)]
	switch {
	case listed && m.taken[row]:
		const reason = "set %d repeats the key %s: add the columns that tell its rows apart to keys, or add them up in the pattern"
		m.problems.addf(m.keyPlace(row), reason, m.set+1, m.resultKey(values))
	case listed:
		m.taken[row] = true
		return m.putRow(row, values, 0)
	case m.table.Unlisted == appendUnlisted:
		return m.appendRow(values)
	default:
		where := placef("%s:%s", m.keyPlace(m.table.firstRow), m.keyPlace(m.table.lastRow).at)
		m.problems.addf(where, "has no row for the key %s: correct the data, or set unlisted to append", m.resultKey(values))
	}
	return nil
}

// appendRow uses the row below the last that has a key. That may be below the table, but never a row in use.
func (m *keyMatcher) appendRow(values [][]byte) error {
	row := m.lastRow + 1
	if blocked, isBlocked := m.firstInUse(row); isBlocked {
		m.problems.addf(blocked, "is in use, so there is no row in which to append the key %s", m.resultKey(values))
		return nil
	}
	m.lastRow = row
	m.rowOf[string(m.key)] = row
	m.taken[row] = true
	modelRow := 0
	if len(m.listed) > 0 {
		modelRow = m.listed[len(m.listed)-1]
	}
	for i, column := range m.table.keys {
		key := m.likeListed(m.keys[i].of(values), row, modelRow, column.column)
		m.put(m.sheet, workbook.Ref{Row: row, Column: column.column}, key, modelRow)
	}
	m.summary.Appended++
	m.notes.add(m.keyPlace(row), "is a key that the requester did not list, and is appended")
	return m.putRow(row, values, modelRow)
}

func (m *keyMatcher) firstInUse(row int) (_ place, inUse bool) {
	if row > xlsx.MaxRows {
		return m.keyPlace(xlsx.MaxRows), true
	}
	for _, column := range slices.Concat(m.table.keys, m.table.figures) {
		// A spare row of the table may have been filled with zeros, which are replaced.
		cell := m.cell(row, column.column)
		if cell.Formula || row > m.table.lastRow && !cell.Empty() {
			return m.place(row, column.column), true
		}
	}
	return place{}, false
}

// likeListed makes a number of a code such as a ZIP where the listed ones are numbers, if the cell then shows it unchanged.
func (m *keyMatcher) likeListed(key figure, row, modelRow, column int) figure {
	model := m.cell(modelRow, column)
	if key.kind != textFigure || model.Kind != workbook.Number || !chars.IsDigits(key.text) || len(key.text) > spreadsheetDigits {
		return key
	}
	if own := m.cell(row, column); own.Prepared {
		model = own
	}
	number := figure{numberFigure, key.text}
	digits, _ := number.digits()
	model.Value = workbook.Value{Kind: workbook.Number, Text: digits}
	if bytes.Equal(m.sheet.AppendShown(nil, model), key.text) {
		return number
	}
	return key
}

// isSubtotal reports a listed row with a formula in every column of figures.
func (m *keyMatcher) isSubtotal(row int) bool {
	return !slices.ContainsFunc(m.table.figures, func(c tableColumn) bool { return !m.cell(row, c.column).Formula })
}

// fillMissing fills the listed rows that the result lacks. A row with a suppressed figure is not among them.
func (m *keyMatcher) fillMissing() {
	onlySubtotals := !slices.ContainsFunc(m.listed, func(row int) bool { return !m.isSubtotal(row) })
	for _, row := range m.listed {
		if m.taken[row] || m.isSubtotal(row) && !onlySubtotals {
			continue
		}
		m.summary.Missing++
		if m.withoutRows {
			m.reportObstacles(row)
			continue
		}
		for _, column := range m.table.figures {
			m.put(m.sheet, workbook.Ref{Row: row, Column: column.column}, column.missing, 0)
		}
	}
}
