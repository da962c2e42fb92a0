package messages

import (
	"encoding/json"
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func asPointers(values [][]byte) []*string {
	row := make([]*string, len(values))
	for i, value := range values {
		if value != nil {
			row[i] = new(string(value))
		}
	}
	return row
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsSurvivePaging(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var pages MemoryPages
		pager := NewPager(nil, &pages)
		want := make([][][]*string, rapid.IntRange(0, 3).Draw(t, "sets"))
		for set := range want {
			width := rapid.IntRange(0, 3).Draw(t, "width")
			must(t, pager.BeginSet(make([]Column, width)))
			for range rapid.IntRange(0, 8).Draw(t, "rows") {
				values := make([][]byte, width)
				for i := range values {
					if text := rapid.Ptr(rapid.String(), true).Draw(t, "value"); text != nil {
						values[i] = []byte(*text + strings.Repeat("x", rapid.SampledFrom([]int{0, 0, 0, 200_000}).Draw(t, "pad")))
					}
				}
				must(t, pager.Row(values))
				want[set] = append(want[set], asPointers(values))
			}
		}
		sets, err := pager.Finish()
		must(t, err)
		result := Result{Sets: sets, Page: pages.Page}
		for set := range want {
			var got [][]*string
			must(t, result.Rows(t.Context(), set, func(values [][]byte) error {
				got = append(got, asPointers(values))
				return nil
			}))
			if !reflect.DeepEqual(got, want[set]) {
				t.Fatalf("set %d came back changed", set)
			}
		}
	})
}

func TestRowAtThePageLimit(t *testing.T) {
	var pages MemoryPages
	pager := NewPager(nil, &pages)
	must(t, pager.BeginSet(make([]Column, 1)))
	fits := []byte(strings.Repeat("x", MaxPageBytes-len(`[[""]]`)))
	must(t, pager.Row([][]byte{[]byte("small")}))
	must(t, pager.Row([][]byte{fits}))
	if err := pager.Row([][]byte{append(fits, 'x')}); !errors.Is(err, ErrRowTooLarge) {
		t.Fatalf("one byte more: got %v", err)
	}
	must(t, pager.Row([][]byte{nil}))
	sets, err := pager.Finish()
	must(t, err)
	if sets[0].Rows != 3 || len(pages) != 3 {
		t.Fatalf("got %d rows in %d pages, want 3 in 3", sets[0].Rows, len(pages))
	}
	must(t, (&Result{Sets: sets, Page: pages.Page}).Verify(t.Context()))
}

func TestTamperingIsCaught(t *testing.T) {
	for name, tamper := range map[string]func(*ResultSet, MemoryPages){
		"page bytes": func(_ *ResultSet, pages MemoryPages) { pages[0][5] ^= 1 },
		"page rows":  func(set *ResultSet, _ MemoryPages) { set.Pages[0].Rows++ },
		"set rows":   func(set *ResultSet, _ MemoryPages) { set.Rows++ },
		"columns":    func(set *ResultSet, _ MemoryPages) { set.Columns = nil },
	} {
		var pages MemoryPages
		pager := NewPager(nil, &pages)
		must(t, pager.BeginSet(make([]Column, 1)))
		must(t, pager.Row([][]byte{[]byte("1")}))
		sets, err := pager.Finish()
		must(t, err)
		tamper(&sets[0], pages)
		if err := (&Result{Sets: sets, Page: pages.Page}).Verify(t.Context()); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzScanRows holds the page parser to what encoding/json makes of the same bytes.
func FuzzScanRows(f *testing.F) {
	for _, seed := range []string{
		`[]`, `[[]]`, ` [ ["a" , null] ,["\u00e9\n\"",""]] `, `[["a",]]`, `[[1]]`, `[["a"]`, `[["\`, `[,["a"]]`, `[null]`,
		`[["a long plain value","é and \"more\" after it",null,"x"],["b"]]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		got := [][]*string{}
		err := scanRows(page, func(values [][]byte) error {
			got = append(got, asPointers(values))
			return nil
		})
		var want [][]*string
		valid := json.Unmarshal(page, &want) == nil && want != nil
		for _, row := range want {
			valid = valid && row != nil
		}
		if valid != (err == nil) || valid && utf8.Valid(page) && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %v, %v; encoding/json gives %v, valid %v", page, got, err, want, valid)
		}
	})
}
