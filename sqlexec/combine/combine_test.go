package combine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var report = messages.ResultSpec{
	Keys: []string{"zip"}, Count: "loss", Additive: []string{"loss", "premium"}, Max: []string{"largest"},
	Ratios: map[string]messages.Ratio{"ratio": {"loss", "premium"}},
}

const reportColumns = "zip:text,loss:numeric,premium:numeric,ratio:numeric,largest:numeric"

// part makes a result of sets that are each a line of columns and then rows. An empty value is null.
func part(t *testing.T, specs []messages.ResultSpec, sets ...string) Part {
	var pages messages.MemoryPages
	pager := messages.NewPager(specs, &pages)
	for _, set := range sets {
		lines := strings.Fields(set)
		var columns []messages.Column
		for column := range strings.SplitSeq(lines[0], ",") {
			name, kind, _ := strings.Cut(column, ":")
			columns = append(columns, messages.Column{Name: name, Type: kind})
		}
		must(t, pager.BeginSet(columns))
		for _, line := range lines[1:] {
			var row [][]byte
			for value := range strings.SplitSeq(line, ",") {
				row = append(row, append([]byte(nil), value...))
			}
			must(t, pager.Row(row))
		}
	}
	described, err := pager.Finish()
	must(t, err)
	return Part{"acme", &messages.Result{Sets: described, Page: pages.Page}}
}

func carrier(t *testing.T, rows string) Part {
	return part(t, []messages.ResultSpec{report}, reportColumns+" "+rows)
}

func combined(t *testing.T, options Options, parts ...Part) *Combination {
	t.Helper()
	c, err := Results(t.Context(), parts, options)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func expectRows(t *testing.T, c *Combination, set int, want ...string) {
	t.Helper()
	var got []string
	must(t, c.Rows(t.Context(), set, func(row [][]byte) error {
		got = append(got, string(bytes.Join(row, []byte(","))))
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRatiosAndExtremesComeFromTheCombinedParts(t *testing.T) {
	c := combined(t, Options{},
		carrier(t, "06102,10.00,100.00,0.1000,9 6102,1.00,3.00,0.3331,1 900,5.00,0.00,,5 1000,0,0,,"),
		carrier(t, "06102,800.50,900.00,0.8894,700.25 900,1.00,0,,1e+01"))
	expectRows(t, c, 0,
		"900,6.00,0.00,,10,2,",
		"1000,0,0,,,0,",
		"06102,810.50,1000.00,0.8105,700.25,2,",
		"6102,1.00,3.00,0.3331,1,1,")
}

func TestARatioThatIsNoQuotientOfItsPartsIsLeftOut(t *testing.T) {
	c := combined(t, Options{}, carrier(t, "1,10.00,100.00,10.0,9"), carrier(t, "1,30.00,100.00,30.0,9"))
	expectRows(t, c, 0, "1,40.00,200.00,9,2,")
	if got := fmt.Sprint(c.Dropped); got != "[ratio (acme has 10.0 where loss is 10.00 and premium is 100.00)]" {
		t.Error(got)
	}
}

func TestARatioNeedNotBeReturned(t *testing.T) {
	spec := messages.ResultSpec{Additive: report.Additive, Ratios: report.Ratios, Min: []string{"carriers"}}
	const columns = "loss:bigint,premium:bigint,carriers:date "
	specs := []messages.ResultSpec{spec}
	c := combined(t, Options{}, part(t, specs, columns+"1,1,2025-03-01"), part(t, specs, columns+"1,2,2024-12-31"))
	expectRows(t, c, 0, "2,3,2024-12-31,0.6667,2,")
	if got := c.Sets[0].Columns[4].Name; got != "carriers_" {
		t.Errorf("the count of carriers is named %s", got)
	}
}

func TestEachFigureThatLacksAShareIsMarked(t *testing.T) {
	blanking := carrier(t, "1,,50,, 2,,,, 3,5,10,0.50,5 (suppressed),70,40,,")
	blanking.Suppressed = 7
	blanked := []string{"loss", "premium", "ratio", "largest"}
	blanking.Sets[0].Suppression = messages.Suppression{Figures: 7, Columns: blanked, Remainder: true}
	whole := carrier(t, "1,1,10,0.10,1 2,2,10,0.20,2 3,3,10,0.30,3 x,1,1,1.00,1")
	expectRows(t, combined(t, Options{}, blanking, whole), 0,
		"1,1,60,,1,2,suppressed: loss ratio largest",
		"2,2,10,0.20,2,2,suppressed: loss premium ratio largest",
		"3,8,20,0.40,5,2,",
		"x,1,1,1.00,1,1,",
		"(suppressed),70,40,1.75,,1,suppressed: largest")

	dropping, partial := carrier(t, "1,1,1,,"), carrier(t, "2,1,1,,")
	dropping.Suppressed = 1
	partial.Rejected = 1
	expectRows(t, combined(t, Options{}, dropping, partial), 0,
		"1,1,1,1.0000,,1,possibly partial: all",
		"2,1,1,1.0000,,1,possibly suppressed: all; partial: all")
}

func TestBesideJoinsByKey(t *testing.T) {
	others := combined(t, Options{WithoutExtremes: true}, carrier(t, "1,1,4,0.25,1 2,1,2,0.50,1"))
	c, err := Beside(t.Context(), carrier(t, "3,3,3,1.00,3 2,5,10,0.50,5").Result, others.Result)
	must(t, err)
	defer c.Close()
	expectRows(t, c, 0, "1,,1,,4,,0.25,1,", "2,5,1,10,2,0.50,0.50,1,", "3,3,,3,,1.00,,,")
}

func TestSorterMergesItsRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := &sorter{limit: 4000}
	defer rows.close()
	var want, got []string
	for range 5000 {
		key := fmt.Sprint(random.IntN(3000))
		want = append(want, key)
		must(t, rows.add([]byte(key), []byte(key+key)))
	}
	must(t, rows.each(func(r record) error {
		got = append(got, string(r.value()[len(r.key()):]))
		return nil
	}))
	slices.Sort(want)
	if len(rows.runs) < 10 || !slices.Equal(got, want) {
		t.Errorf("%d runs gave %d records, or gave them out of order", len(rows.runs), len(got))
	}
}
