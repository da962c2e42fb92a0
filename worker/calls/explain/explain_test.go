package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

func TestAFigureAgreesOnlyWithWhatRoundsToIt(t *testing.T) {
	for _, c := range []struct {
		kind, figure, total string
		want                bool
	}{
		{"numeric", "10.01", "10.005", true},
		{"numeric", "10.01", "10.00499999999999999", true},
		{"numeric", "10.01", "10.0049", false},
		{"numeric", "-10.00", "10", false},
		{"bigint", "7", "8", false},
		{"numeric", "", "0", true},
		{"numeric", "", "0.001", false},
		{"numeric", "NaN", "0", false},
		{"double precision", "0.30000000000000004", "0.3", true},
		{"double precision", "1e+20", "100000000000000000000", true},
		{"double precision", "0.30000001", "0.3", false},
	} {
		if got := agrees(messages.Column{Type: c.kind}, textOrNull(c.figure), c.total, 10); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

// twoSets has one by state, whose second figure is blanked, and one by state and year.
func twoSets(t *testing.T) *messages.Result {
	t.Helper()
	pages := new(messages.MemoryPages)
	pager := messages.NewPager([]messages.ResultSpec{{Keys: []string{"state"}}, {Keys: []string{"state", "year"}}}, pages)
	for _, set := range []string{"state,paid ND,5 FL, ,9", "state,year,paid ND,2024,2 ND,2025,3 FL,2025,9 TX,2025,1 TX,2025,2"} {
		rows := strings.Fields(set)
		var columns []messages.Column
		for i, name := range strings.Split(rows[0], ",") {
			columns = append(columns, messages.Column{Name: name, Type: []string{"text", "numeric", "numeric"}[i]})
		}
		err := pager.BeginSet(columns)
		for _, row := range rows[1:] {
			var values [][]byte
			for value := range strings.SplitSeq(row, ",") {
				values = append(values, textOrNull(value))
			}
			err = errors.Join(err, pager.Row(values))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	sets, err := pager.Finish()
	if err != nil {
		t.Fatal(err)
	}
	sets[0].Suppression = messages.Suppression{Figures: 1, Rows: 1, Columns: []string{"paid"}, Remainder: true}
	return &messages.Result{Sets: sets, Page: pages.Page}
}

func TestACellIsFoundInTheSetThatItsKeysName(t *testing.T) {
	result := twoSets(t)
	for at, want := range map[string]string{
		"state=ND":             "set 1, row 1: 5",
		"state=FL":             "set 1, row 2: blanked",
		"year=2024.0":          "set 2, row 1: 2",
		"year=2025 state=ND":   "set 2, row 2: 3",
		"year=2025":            "4 rows fit",
		"state=TX year=2025":   "2 rows have the same keys",
		"state=":               "no row with state=",
		"":                     "choose one with --set",
		"state":                "takes KEY=VALUE",
		"state=ND state=FL":    "twice",
		"state=ND county=Cass": `"county" is not a key`,
	} {
		cell, err := FindCell(t.Context(), result, model.ExplainQuery{Column: "paid", At: strings.Fields(at)})
		got := fmt.Sprint(err)
		if err == nil {
			figure, _, isKnown := cell.figure("paid")
			if !isKnown {
				figure = []byte("blanked")
			}
			got = fmt.Sprintf("set %d, row %d: %s", cell.Set+1, cell.Row, figure)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", at, got, want)
		}
	}
}
