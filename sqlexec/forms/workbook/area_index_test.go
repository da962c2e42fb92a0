package workbook

import (
	"math/rand/v2"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

func TestTheAreaThatStartsLastHoldsACell(t *testing.T) {
	const rows, columns = 300, 70
	random := rand.New(rand.NewPCG(23, 1))
	var index areaIndex[int]
	index.add(Area{Ref{9, 0}, Ref{11, xlsx.MaxColumns - 1}}, 0)
	for value := 1; value < 200; value++ {
		first := Ref{1 + random.IntN(rows), random.IntN(columns)}
		index.add(Area{first, Ref{first.Row + random.IntN(9), first.Column + random.IntN(columns)}}, value)
	}
	for row := 1; row <= rows; row++ {
		for column := range columns {
			var want *indexedArea[int]
			for i, area := range index.all {
				holds := area.HasColumn(column) && area.First.Row <= row && row <= area.Last.Row
				if holds && (want == nil || area.First.Row >= want.First.Row) {
					want = &index.all[i]
				}
			}
			if got := index.at(Ref{row, column}); got != want {
				t.Fatalf("%s is in %v, want %v", Ref{row, column}, got, want)
			}
		}
	}
}

func TestAWideAreaIsNotListedForEachColumn(t *testing.T) {
	const columns = 1000
	var index areaIndex[int]
	index.add(Area{Ref{1, 1}, Ref{1, columns}}, 0)
	for column := 1; column <= columns; column++ {
		if index.at(Ref{1, column}) == nil {
			t.Fatalf("column %d is not in the area", column)
		}
	}
	listings := 0
	for _, list := range index.byBand {
		listings += len(list)
	}
	if listings > 20 {
		t.Errorf("it is listed %d times", listings)
	}
}
