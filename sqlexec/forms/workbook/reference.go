package workbook

import (
	"cmp"
	"regexp"
	"slices"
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

// An areaIndex finds the areas that hold a cell, each with a value. Areas are all added before the first search.
type areaIndex[T any] struct {
	all []indexedArea[T]
	// byColumn has the areas of each column that was searched, in the order of their first rows.
	byColumn map[int][]indexedArea[T]
}

type indexedArea[T any] struct {
	Area
	value T
	// lowest is the last row of this area or any earlier one of the column.
	lowest int
}

func (x *areaIndex[T]) add(area Area, value T) {
	x.all = append(x.all, indexedArea[T]{Area: area, value: value})
}

// at returns nil if no area holds the cell. Of several, it returns the one that starts last.
func (x *areaIndex[T]) at(ref Ref) *indexedArea[T] {
	if len(x.all) == 0 {
		return nil
	}
	areas := x.column(ref.Column)
	below, _ := slices.BinarySearchFunc(areas, ref.Row+1, func(a indexedArea[T], row int) int { return cmp.Compare(a.First.Row, row) })
	for i := below - 1; i >= 0 && areas[i].lowest >= ref.Row; i-- {
		if areas[i].Last.Row >= ref.Row {
			return &areas[i]
		}
	}
	return nil
}

func (x *areaIndex[T]) column(column int) []indexedArea[T] {
	areas, indexed := x.byColumn[column]
	if indexed {
		return areas
	}
	for _, area := range x.all {
		if area.HasColumn(column) {
			areas = append(areas, area)
		}
	}
	slices.SortStableFunc(areas, func(a, b indexedArea[T]) int { return cmp.Compare(a.First.Row, b.First.Row) })
	lowest := 0
	for i := range areas {
		lowest = max(lowest, areas[i].Last.Row)
		areas[i].lowest = lowest
	}
	if x.byColumn == nil {
		x.byColumn = map[int][]indexedArea[T]{}
	}
	x.byColumn[column] = areas
	return areas
}
