package totals

import (
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

func read(text string) string {
	totals, _, err := readFile(model.Upload{Name: "books.csv", Body: strings.NewReader(text)}, loads.FileOptions{}, []string{"auto"})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(totals[0].Account, " ", totals[0].Period, " ", totals[0].Amount)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const header = "company_code,state,line,period,measure,amount\n"
	const titled = "General ledger\n\nCompany Code;State;Line;Period;Measure;Amount;Memo\n"
	for text, want := range map[string]string{
		titled + " 0111 ;nd;Auto;Q4 2025;Paid Loss;($1,234.50);x\n":    "auto paid_loss of 0111 in ND 2025-Q4 -1234.50",
		header + "0111,ND,auto,2025-12-01,paid_loss,1\n":               " 2025-12 1",
		header + "0111,ND,auto,Dec 2025,paid_loss,1\n":                 " 2025-12 1",
		header + "0111,ND,auto,2025,paid_loss,1\n":                     " 2025 1",
		header + "0111,ND,auto,2025-12-31,paid_loss,1\n":               "line 2: the period is",
		header + "0111,ND,auto,Dec-25,paid_loss,1\n":                   "line 2: the period is",
		header + "0111,North Dakota,auto,2025,paid_loss,1\n":           "postal code",
		header + "0111,ND,life,2025,paid_loss,1\n":                     "write one of auto",
		header + "0111,ND,auto,2025,earned,1\n":                        "the measure is",
		header + "0111,ND,auto,2025,paid_loss,\n":                      "amount: is blank",
		header + "0111,ND,auto,2025,paid_loss,NaN\n":                   "no total was loaded",
		header + strings.Repeat("0111,ND,auto,2025,paid_loss,1\n", 2):  "line 3: it is the same total as line 2",
		"company_code,state,line,period,amount\n0111,ND,auto,2025,1\n": "no column measure",
		header: "no totals",
	} {
		if got := read(text); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
