package workbook

import (
	"cmp"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// An areaIndex finds the areas that hold a cell, each with a value. Areas are all added before the first search.
//
// It is a segment tree over the columns, built as they are searched. A wide area is listed in a few bands, and not once for each column.
type areaIndex[T any] struct {
	all    []indexedArea[T]
	byBand map[band]areaList
	// byColumn has, for each column that was searched, the lists of its bands that are not empty.
	byColumn map[int][]areaList
}

type indexedArea[T any] struct {
	Area
	value T
}

// A band is a run of columns whose width is a power of two, and which starts at a multiple of that.
type band struct{ first, width int }

func bandOf(column, width int) band { return band{column - column%width, width} }

func (b band) isWithin(area Area) bool {
	return area.HasColumn(b.first) && area.HasColumn(b.first+b.width-1)
}

// An areaList has the areas that span a band and not the next wider one, in the order of their first rows.
type areaList []listedArea

type listedArea struct {
	// place is in areaIndex.all.
	place int32
	// lowest is the last row of this area or any earlier one of the list.
	lowest int32
}

func (x *areaIndex[T]) add(area Area, value T) {
	x.all = append(x.all, indexedArea[T]{Area: area, value: value})
}

// at returns nil if no area holds the cell. Of several, it returns the one that starts last.
func (x *areaIndex[T]) at(ref Ref) *indexedArea[T] {
	if len(x.all) == 0 {
		return nil
	}
	var last listedArea
	var holder *indexedArea[T]
	for _, list := range x.column(ref.Column) {
		listed, found := x.search(list, ref.Row)
		if found && (holder == nil || x.compare(listed, last) > 0) {
			last = listed
			holder = &x.all[listed.place]
		}
	}
	return holder
}

func (x *areaIndex[T]) compare(a, b listedArea) int {
	return cmp.Or(cmp.Compare(x.all[a.place].First.Row, x.all[b.place].First.Row), cmp.Compare(a.place, b.place))
}

// search finds the last area of a list that has the row.
func (x *areaIndex[T]) search(list areaList, row int) (listed listedArea, found bool) {
	below, _ := slices.BinarySearchFunc(list, row+1, func(a listedArea, row int) int { return cmp.Compare(x.all[a.place].First.Row, row) })
	for i := below - 1; i >= 0 && int(list[i].lowest) >= row; i-- {
		if x.all[list[i].place].Last.Row >= row {
			return list[i], true
		}
	}
	return listedArea{}, false
}

func (x *areaIndex[T]) column(column int) []areaList {
	lists, indexed := x.byColumn[column]
	if indexed {
		return lists
	}
	if x.byColumn == nil {
		x.byColumn = map[int][]areaList{}
		x.byBand = map[band]areaList{}
	}
	for width := 1; width <= xlsx.MaxColumns; width *= 2 {
		list := x.list(bandOf(column, width))
		if len(list) > 0 {
			lists = append(lists, list)
		}
	}
	x.byColumn[column] = lists
	return lists
}

func (x *areaIndex[T]) list(of band) areaList {
	list, indexed := x.byBand[of]
	if indexed {
		return list
	}
	wider := bandOf(of.first, 2*of.width)
	isWidest := of.width == xlsx.MaxColumns
	for place, area := range x.all {
		if of.isWithin(area.Area) && (isWidest || !wider.isWithin(area.Area)) {
			list = append(list, listedArea{place: int32(place)})
		}
	}
	slices.SortFunc(list, x.compare)
	var lowest int32
	for i, listed := range list {
		lowest = max(lowest, int32(x.all[listed.place].Last.Row))
		list[i].lowest = lowest
	}
	x.byBand[of] = list
	return list
}
