package forms_test

import (
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/forms"
)

func TestADraftIsAFormThatCanBeFilled(t *testing.T) {
	book := newBook(t, cells{
		"A1": "Premium by ZIP", "A3": "ZIP Code", "B3": "Written\npremium ($)", "C3": "Paid losses", "D3": "Loss ratio", "E3": "Agents",
		"B4": "(1)", "A5": "Total", "B5": "=SUM(B6:B9)", "C5": "=SUM(C6:C9)", "D5": "=C5/B5", "A6": 2035, "A7": 58501, "D6": "=C6/B6",
	})
	setFormat(t, book, "A6", "A9", "00000")
	setCells(t, book, "Cover", cells{"A1": "Calendar year:", "A5": "Peril", "B5": "Claims"})
	must(t, book.MergeCell("Cover", "A1", "B1"))
	first, second := "zip_code text|written_premium numeric|paid_loss numeric|loss_ratio numeric|n integer", "peril text|claims bigint"
	sets := []findings.RehearsedSet{{Name: "main", Columns: columnsOf(first)}, {Columns: columnsOf(second)}, {Columns: columnsOf("x text")}}
	var draft strings.Builder
	must(t, forms.Draft(&draft, "book.xlsx", bytesOf(t, book), pattern, sets))
	equal(t, draft.String(), `workbook: book.xlsx
cells:
  Cover!C1: {param: year} # a guess from the label "Calendar year:"
tables:
  - set: main
    sheet: Data
    rows: 6-9 # below the headings in row 3
    # Add missing: 0 for listed keys that the result lacks, and unlisted: append for keys that are not listed.
    keys:
      zip_code: A
    columns:
      written_premium: B
      paid_loss: C
  - set: 2
    sheet: Cover
    rows: 6-1048576 # below the headings in row 5
    columns:
      peril: A
      claims: B

# "Data" calculates "loss_ratio" itself.
# No heading is like these columns of set 1: "n".
# Nothing fills these columns of "Data": E "Agents".
# No sheet has headings like the columns of set 3.
# No label is like the parameter "state".
# No label is like the parameter "valued".
`)
	form, err := forms.New(draft.String(), bytesOf(t, book))
	must(t, err)
	out := opened(t, fill(t, form, resultOf(t, []string{first, "58501|10|5|0.5|1"}, []string{second, "hail|3"})))
	equal(t, stored(t, out, "Data", "B7 C7")+" "+stored(t, out, "Cover", "C1 A6 B6"), `10 5 2024 "hail" 3`)
}
