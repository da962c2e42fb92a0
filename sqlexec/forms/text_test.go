package forms_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const (
	planRows = "state text|code text|booked date|amount numeric|zip text"
	planForm = `
file:
  name: plan.txt
  format: fixed
  length: 24
  fields:
    - {column: amount, start: 9, length: 7, implied_decimals: 2, overpunch: true}
  records:
    - set: main
      fields:
        - {column: state, start: 1, length: 2, translate: {OH: "34", TX: "42"}}
        - {column: code, start: 3, length: 1, required: true}
        - {column: booked, start: 4, length: 4, date_format: MMYY, century_start: 1970}
        - {column: zip, start: 17, length: 6}
    - fields:
        - {value: T, start: 1, length: 1}
        - {param: year, start: 2, length: 4}
        - {total: records, start: 6, length: 3}
        - {total: premium, start: 9, length: 9, decimals: 2}
transmittal:
  - {name: premium, sum: amount, where: {code: [1, 8]}}
  - {name: losses, where: {code: [2]}}
  - {name: records}
`
)

func TestFixedWidthWithItsTransmittal(t *testing.T) {
	result := resultOf(t, []string{planRows, "OH|1|2024-06-15|-107.00|02035", "TX|8|1970-01-15|0.05|∅", "∅|2|∅|∅|", "OH|2|∅|99999.99|x"})
	filled := fill(t, formOf(t, planForm, nil), result)
	want := []string{
		"3410624 001070} 02035   ",
		"4280170 0000005         ",
		"  2                     ",
		"342     9999999 x       ",
		"T2024004-00106.95       ",
	}
	equal(t, written(t, filled), map[string]string{
		"plan.txt":             strings.Join(want, "\r\n") + "\r\n",
		"plan.transmittal.csv": "name,value\r\npremium,-106.95\r\nlosses,2\r\nrecords,4\r\n",
	})
	equal(t, filled.Report.Lines, want)
	equal(t, filled.Report.LineCount, 5)
}

func TestWhatDoesNotFitAFieldIsAProblem(t *testing.T) {
	for row, want := range map[string]string{
		"OH|2|∅|100000|":       `line 1 at position 9-15 (amount): "10000000" is longer than the field`,
		"OH|2|∅|1.005|":        "1.005 has more than 2 decimals",
		"OH|2|∅|Infinity|":     "is not a finite number",
		"PR|1|∅|1|":            `position 1-2 (state): "PR" is not under translate`,
		"OH|1|1969-12-15|1|":   "has a year that two digits would turn into 2069",
		"OH|1|infinity|1|":     "infinity cannot be written in date_format",
		"OH|∅|∅|1|":            "position 3 (code): is required",
		"OH|1|∅|1|a\nb":        "a line break",
		"OH|1|∅|1|Peña":        "outside ASCII",
		"OH|1|∅|1|02035-12345": "position 17-22 (zip)",
	} {
		contains(t, refusal(t, fill(t, formOf(t, planForm, nil), resultOf(t, []string{planRows, row}))), want)
	}
	mistyped := resultOf(t, []string{"state text|booked text|amount text|zip text"})
	contains(
		t,
		refusal(t, fill(t, formOf(t, planForm, nil), mistyped)),
		`record 1 at position 3 (code)`, `set 1 has no column "code"`,
		"its value is not a date",
		`"premium": amount is not`,
	)
}

func TestPaddingAndEncodings(t *testing.T) {
	const form = `file: {name: a, format: fixed, length: 15, line_end: none, encoding: %s, records: [{set: 1, fields: [
  {column: name, start: 1, length: 3, align: right}, {column: code, start: 4, length: 4, pad: zeros},
  {column: n, start: 8, length: 4, pad: spaces}, {column: n, start: 12, length: 4, align: left}]}]}`
	result := resultOf(t, []string{"name text|code text|n integer", "é|12|-5"})
	equal(t, written(t, fill(t, formOf(t, fmt.Sprintf(form, "utf-8"), nil), result))["a"], "  é0012  -5-5  ")
	equal(t, written(t, fill(t, formOf(t, fmt.Sprintf(form, "ebcdic"), nil), result))["a"][:5], "\x40\x40\x51\xf0\xf0")
	foreign := resultOf(t, []string{"name text|code text|n integer", "車|12|-5"})
	contains(t, refusal(t, fill(t, formOf(t, fmt.Sprintf(form, "latin1"), nil), foreign)), "a character that latin1 lacks")
}

func TestDelimited(t *testing.T) {
	result := resultOf(t, []string{"name text|paid numeric|day date", "a;\"b\"|-1.5|2024-01-02", " c|∅|∅", "-7|2|2024-12-31"})
	all := formOf(t, "file: {name: a.csv, format: delimited, records: [{set: 1}]}", nil)
	equal(
		t,
		written(t, fill(t, all, result))["a.csv"],
		"name,paid,day\r\n\"a;\"\"b\"\"\",-1.5,2024-01-02\r\n\" c\",,\r\n-7,2,2024-12-31\r\n",
	)
	const some = `file: {name: a.csv, format: delimited, delimiter: ";", line_end: lf, header: %t, records: [{set: 1, fields: [
  {param: year}, {column: paid, name: Paid; net, decimals: 2}, {column: day, date_format: DD-MON-YYYY}]}]}`
	const rows = "2024;-1.50;02-JAN-2024\n2024;;\n2024;2.00;31-DEC-2024\n"
	equal(t, written(t, fill(t, formOf(t, fmt.Sprintf(some, false), nil), result))["a.csv"], rows)
	equal(t, written(t, fill(t, formOf(t, fmt.Sprintf(some, true), nil), result))["a.csv"], "year;\"Paid; net\";day\n"+rows)
	contains(t, refusal(t, fill(t, all, resultOf(t, []string{"name text", "=1+1"}))), "line 2 at field 1 (name): the text starts as a")
}

func TestTheReaderReadsBackWhatAFormWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := []string{planRows}
	for range 2000 {
		cents := 1 + random.IntN(1+random.IntN(99999))
		amount := fmt.Sprintf("%s%d.%02d", []string{"", "-"}[random.IntN(2)], cents/100, cents%100)
		rows = append(rows, fmt.Sprintf("OH|2|%d-%02d-01|%s|∅", 1970+random.IntN(100), 1+random.IntN(12), amount))
	}
	file := written(
		t,
		fill(t, formOf(t, strings.Replace(planForm, "start: 6, length: 3", "start: 18, length: 4", 1), nil), resultOf(t, rows)),
	)

	layout := &tabular.Layout{Fields: []tabular.LayoutField{{Name: "booked", Start: 4, Length: 4}, {Name: "amount", Start: 9, Length: 7}}}
	reader, err := tabular.Open(strings.NewReader(file["plan.txt"]), "", nil, tabular.ReadOptions{Layout: layout})
	must(t, err)
	options := pgvalue.ValueOptions{Overpunch: true, ImpliedDecimals: 2, DateFormat: "MMYY", CenturyStart: 1970}
	for _, want := range rows[1:] {
		record, err := reader.Next()
		must(t, err)
		got := []byte("OH|2|")
		for i, kind := range []string{"date", "numeric"} {
			parser, err := pgvalue.NewParser(kind, options)
			must(t, err)
			got, _, err = parser.Append(got, record.Fields[i])
			must(t, err)
			got = append(got, '|')
		}
		equal(t, string(got)+"∅", want)
	}
}
