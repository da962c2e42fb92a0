package workbook

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// Ref is a cell's place. Rows count from 1, and columns from 0.
type Ref struct{ Row, Column int }

func (r Ref) String() string { return xlsx.ColumnLetters(r.Column) + strconv.Itoa(r.Row) }

// Area is a rectangle of cells, with its edges.
type Area struct{ First, Last Ref }

func (a Area) String() string { return a.First.String() + ":" + a.Last.String() }

var refPattern = regexp.MustCompile(`^\$?([A-Za-z]{1,3})\$?([1-9]\d{0,6})$`)

// ParseRef reads a reference such as C4 or $C$4.
func ParseRef(text string) (ref Ref, ok bool) {
	parts := refPattern.FindStringSubmatch(text)
	if parts == nil {
		return Ref{}, false
	}
	ref.Row, _ = strconv.Atoi(parts[2])
	ref.Column = xlsx.ColumnOf([]byte(strings.ToUpper(parts[1])))
	return ref, ref.Row <= xlsx.MaxRows && ref.Column < xlsx.MaxColumns
}

// parseArea reads C4, C4:D9, whole columns as C:D, or whole rows as 4:9.
func parseArea(text string) (Area, bool) {
	first, last, isRange := strings.Cut(text, ":")
	if !isRange {
		ref, ok := ParseRef(text)
		return Area{ref, ref}, ok
	}
	spellings := [][2]string{{first, last}, {first + "1", last + strconv.Itoa(xlsx.MaxRows)}, {"A" + first, "XFD" + last}}
	for _, corners := range spellings {
		a, firstOK := ParseRef(corners[0])
		b, lastOK := ParseRef(corners[1])
		if firstOK && lastOK {
			return Area{a, a}.including(b), true
		}
	}
	return Area{}, false
}

func (a Area) including(ref Ref) Area {
	return Area{
		First: Ref{min(a.First.Row, ref.Row), min(a.First.Column, ref.Column)},
		Last:  Ref{max(a.Last.Row, ref.Row), max(a.Last.Column, ref.Column)},
	}
}

// HasColumn reports whether the area has any cell of a column.
func (a Area) HasColumn(column int) bool { return a.First.Column <= column && column <= a.Last.Column }

// CutSheet splits Cover!C4 or 'Part 1'!C4. The sheet is empty if there is none.
func CutSheet(text string) (sheet, rest string) {
	mark := strings.LastIndexByte(text, '!')
	if mark < 0 {
		return "", text
	}
	sheet = text[:mark]
	if len(sheet) >= 2 && sheet[0] == '\'' && sheet[len(sheet)-1] == '\'' {
		sheet = strings.ReplaceAll(sheet[1:len(sheet)-1], "''", "'")
	}
	return sheet, text[mark+1:]
}
