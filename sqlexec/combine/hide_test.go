package combine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
)

var hidingInFirstSet = Options{MinCarriers: 3, Disjoint: []int{1}, WithoutExtremes: true}

func TestHidingIsRefusedUnlessSomeSetIsVouchedFor(t *testing.T) {
	// Nothing here has too few carriers, and yet Plains less ND is one carrier's business in a state without a row.
	spec := []messages.ResultSpec{{Keys: []string{"area"}, Additive: []string{"loss"}}}
	usual := part(t, spec, "area:text,loss:numeric ND,1 Plains,1")
	parts := []Part{part(t, spec, "area:text,loss:numeric ND,1 Plains,8"), usual, usual}
	_, err := Results(t.Context(), parts, Options{MinCarriers: 3})
	if !errors.Is(err, ErrMayOverlap) {
		t.Errorf("without a disjoint set: %v", err)
	}
	for _, set := range []int{0, 2} {
		_, err = Results(t.Context(), parts, Options{MinCarriers: 3, Disjoint: []int{set}})
		if !strings.Contains(fmt.Sprint(err), "there is no result set") {
			t.Errorf("with set %d: %v", set, err)
		}
	}
}

func TestOnlyTheDisjointSetsAreShown(t *testing.T) {
	spec := messages.ResultSpec{Keys: []string{"area"}, Additive: []string{"loss"}}
	answer := part(t, []messages.ResultSpec{spec, spec}, "area:text,loss:numeric Plains,3", "area:text,loss:numeric ND,1 SD,2 Total,3")
	c := combined(t, Options{MinCarriers: 3, Disjoint: []int{2}}, answer, answer, answer)
	expectRows(t, c, 0)
	expectRows(t, c, 1, "ND,3,3,", "SD,6,3,")
}

func TestARowIsHiddenWholeIfAnyOfItHasTooFewCarriers(t *testing.T) {
	usual := carrier(t, "1,1,2,,1 3,,1,, 4,0,0,, 5,0,1,,")
	c := combined(t, hidingInFirstSet, carrier(t, "1,1,2,,1 2,7,7,,7 3,1,1,, 4,5,5,, 5,3,1,,"), usual, usual)
	expectRows(t, c, 0, "1,3,6,0.5000,3,", "5,3,3,1.0000,3,")
	if c.HiddenRows != 3 || !c.Partial() {
		t.Errorf("%d rows are hidden, and the omissions are %v", c.HiddenRows, c.Omissions)
	}
}

func TestACarrierThatBlankedAFigureIsLeftOutOfItsRow(t *testing.T) {
	blanking := carrier(t, "1,,50,, 2,,50,, 3,1,1,, (suppressed),70,0,,")
	blanking.Sets[0].Suppression = messages.Suppression{Figures: 2, Columns: []string{"loss"}, Remainder: true}
	whole := carrier(t, "1,1,2,, 2,1,2,,")
	c := combined(t, hidingInFirstSet, blanking, blanking, blanking, whole, whole, carrier(t, "1,1,2,, 2,0,0,,"))
	expectRows(t, c, 0, "1,3,6,0.5000,3,suppressed: loss premium ratio", "3,3,3,1.0000,3,")
}

// A grouping has the ZIPs that each of a set's rows adds up, by the row's key. An empty key is null.
type grouping map[string][]int

const zips = 6

// randomGrouping also reports whether an author could vouch for it: only rows that say that they are totals overlap others.
func randomGrouping(random *rand.Rand) (rows grouping, isDisjoint bool) {
	rows = grouping{}
	groups := 2 + random.IntN(2*zips)
	for zip := range zips {
		// Some ZIPs have no row of their own, as under HAVING.
		if random.IntN(8) > 0 {
			code := strconv.Itoa(random.IntN(groups))
			rows[code] = append(rows[code], zip)
		}
	}
	some := func() []int { return random.Perm(zips)[:2+random.IntN(zips-1)] }
	switch random.IntN(5) {
	case 0:
		rows[""] = random.Perm(zips)
	case 1:
		rows[[]string{"Midwest-total", "All", "Countrywide", "*"}[random.IntN(4)]] = some()
	case 2:
		rows["Plains"] = some()
		rows["99"] = some()
		return rows, false
	}
	return rows, true
}

// book is a carrier's loss in each ZIP.
type book [zips]int

func (b book) answer(t *testing.T, sets []grouping) Part {
	var specs []messages.ResultSpec
	var texts []string
	for _, rows := range sets {
		specs = append(specs, messages.ResultSpec{Keys: []string{"area"}, Additive: []string{"loss"}})
		lines := []string{"area:text,loss:numeric"}
		for code, members := range rows {
			loss := 0
			for _, zip := range members {
				loss += b[zip]
			}
			if loss > 0 {
				lines = append(lines, fmt.Sprintf("%s,%d", code, loss))
			}
		}
		texts = append(texts, strings.Join(lines, " "))
	}
	return part(t, specs, texts...)
}

// shownRows has the ZIPs of each row that a combination shows.
func shownRows(t *testing.T, sets []grouping, parts []Part, options Options) (shown [][]int) {
	c := combined(t, options, parts...)
	for set := range sets {
		must(t, c.Rows(t.Context(), set, func(row [][]byte) error {
			shown = append(shown, sets[set][string(row[0])])
			return nil
		}))
	}
	return shown
}

// carriersIn counts those with business in the ZIPs that do not cancel out.
func carriersIn(books []book, weights [zips]int) (count int) {
	for _, b := range books {
		for zip, loss := range b {
			if loss != 0 && weights[zip] != 0 {
				count++
				break
			}
		}
	}
	return count
}

// leaks adds and subtracts up to four rows in every way, and reports an outcome that has one or two carriers in it.
func leaks(books []book, rows [][]int, weights [zips]int, taken int) bool {
	count := carriersIn(books, weights)
	if count == 1 || count == 2 {
		return true
	}
	if taken == 4 {
		return false
	}
	for i, members := range rows {
		for _, sign := range []int{1, -1} {
			next := weights
			for _, zip := range members {
				next[zip] += sign
			}
			if leaks(books, rows[i+1:], next, taken+1) {
				return true
			}
		}
	}
	return false
}

func TestNoSubtractionLeavesTooFewCarriers(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 3))
	var tempting, useful int
	for trial := range 150 {
		books := make([]book, 3+random.IntN(3))
		for i := range books {
			for zip := range zips {
				books[i][zip] = random.IntN(1000) * min(random.IntN(3), 1)
			}
		}
		// Every set is of the same ZIPs, so only one can be vouched for.
		sets := make([]grouping, 1+random.IntN(3))
		options := Options{MinCarriers: 3}
		for i := range sets {
			var isDisjoint bool
			sets[i], isDisjoint = randomGrouping(random)
			if isDisjoint {
				options.Disjoint = []int{i + 1}
			}
		}
		var parts []Part
		for _, b := range books {
			parts = append(parts, b.answer(t, sets))
		}
		if options.Disjoint == nil {
			_, err := Results(t.Context(), parts, options)
			if !errors.Is(err, ErrMayOverlap) {
				t.Fatalf("trial %d: %v was not refused: %v", trial, sets, err)
			}
			continue
		}

		shown := shownRows(t, sets, parts, options)
		if leaks(books, shown, [zips]int{}, 0) {
			t.Fatalf("trial %d: the rows %v of %v give away part of %v", trial, shown, sets, books)
		}
		if len(shown) > 1 {
			useful++
		}
		isThin := func(members []int) bool { return leaks(books, [][]int{members}, [zips]int{}, 0) }
		wellBacked := slices.DeleteFunc(shownRows(t, sets, parts, Options{}), isThin)
		if leaks(books, wellBacked, [zips]int{}, 0) {
			tempting++
		}
	}
	if tempting < 30 || useful < 60 {
		t.Errorf("hiding only the thin rows would have leaked in %d trials, and %d trials showed several rows", tempting, useful)
	}
}
