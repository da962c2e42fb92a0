package tabular_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// leftOut lists the lines of a file that are not records, each with the start of its reason.
func leftOut(t *testing.T, file string, totals tabular.Totals) string {
	t.Helper()
	records, err := readAll(strings.NewReader(file), "", nil, readOptions{Totals: totals})
	must(t, err)
	var found []string
	for _, record := range records {
		if line, reason, rejected := strings.Cut(record, "!"); rejected {
			found = append(found, line+" "+strings.Join(strings.Fields(reason)[:2], " "))
		} else if strings.HasSuffix(record, ":skip") {
			found = append(found, record)
		}
	}
	return strings.Join(found, ", ")
}

func TestTotalsRowsAreNotRecords(t *testing.T) {
	const states, lines = "state,premium\nOH,10\nTX,20\n", "state,line,premium\nOH,auto,10\nOH,home,20.50\n"
	var long strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&long, "OH,%d\n", i%2)
	}
	for _, c := range []struct{ name, file, rejected, skipped string }{
		{"only a sum", states + ",30", "4 adds up", "4:skip"},
		{"a sum above a note", states + ",30\nPrinted by Ann\n", "4 adds up, 5 has 1", "4:skip, 5 has 1"},
		{"a sum in the first column", "premium,state\n10,OH\n25,TX\n35,\n", "4 adds up", "4:skip"},
		{"a formatted sum", "a;b\nx;1.000,10\ny;(0,20)\n;999,90\n", "4 adds up", "4:skip"},
		{"a sum of one", "state,premium\nOH,10\n,10\n", "3 may be", "3 may be"},
		{"a sum of rounded amounts", states + ",30.01\n", "4 may be", "4 may be"},
		{"a sum of many", states + long.String() + ",1030\n", "2004 may be", "2004:skip"},
		{"groups", lines + "Ohio total,,30.50\nTX,auto,5\nTX Total:,,5\n,,35.50\n", "4 adds up, 6 adds up, 7 adds up",
			"4:skip, 6:skip, 7:skip"},
		{"a label in another column", lines + "OH,Total,30.5\n", "4 adds up", "4:skip"},
		{"a label first", lines + "Total for Ohio,,30.5\n", "4 adds up", "4:skip"},
		{"a label on other rows' sum", states + "Ohio total,10\n", "4 may be", "4 may be"},
		{"sqlcmd", "state,premium\n-----,-------\nOH,10\n\n(1 row affected)", "2 is a, 5 is a", "2:skip, 5:skip"},

		{"the next identifier", "id,name,fee\n1,Ann,10\n2,Bo,20\n3,,30\n", "", ""},
		{"a blank that others have", states + ",7\n,37\n", "", ""},
		{"a total loss", "kind,paid\nFire,10\nTotal loss,10\nTotal Wine,5\nSubtotally,25\n", "", ""},
		{"a total loss in third place", "id,kind\n1,Fire\n2,Theft\n3,Total loss\n", "", ""},
		{"words beside the label", lines + "Permanent total,auto,7\n", "", ""},
		{"dashes for nothing", states + "-,-\n-5,--\n", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, leftOut(t, c.file, ""), c.rejected)
			equal(t, leftOut(t, c.file, tabular.SkipTotals), c.skipped)
		})
	}
	equal(t, leftOut(t, "state,premium\n--,--\nOH,10\nOhio total,10\n,10\n", tabular.LoadTotals), "2 is a")
}

func TestARejectedTotalIsNotLoadedAsACorrection(t *testing.T) {
	reader, err := tabular.Open(strings.NewReader("state,premium\nOH,10\nTX,20\n,30\n"), "", nil, readOptions{})
	must(t, err)
	var file strings.Builder
	rejects := reader.NewRejectsWriter(&file, valueOptions{})
	for range 3 {
		record, err := reader.Next()
		must(t, err)
		must(t, rejects.Write(record, "", record.Problem))
	}
	must(t, rejects.Close())
	equal(t, leftOut(t, file.String(), ""), "4 adds up")
	equal(t, leftOut(t, file.String(), tabular.LoadTotals), "")
}
