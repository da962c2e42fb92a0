package tabular_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean, lower = "2:1|Ann / 3:2|Bo", "4:1|Ann / 5:2|Bo"
	checkFiles(t, "people.CSV", idAndName, map[string]fileCase{
		"BOM and CRLF":       {file: "\ufeffid,full_name\r\n1,Ann\r\n2,Bo\r\n", want: clean},
		"CR":                 {file: "id,full_name\r1,Ann\r2,Bo", want: clean},
		"semicolons":         {file: "ID;Full Name\n1;Ann\n2;Bo\n;\n", want: clean},
		"tabs":               {file: "\"full-name\"\t\"id\"\nAnn\t1\nBo\t2\n", want: clean},
		"spaces":             {file: "id , full_name\n1, \"Ann\" \n 2 ,Bo\u00a0\n  \n", want: clean},
		"trailing commas":    {file: "id,full_name,,\n1,Ann,,\n2,Bo,,\n", want: clean},
		"commas on rows":     {file: "id,full_name\n1,Ann,\n2,Bo,\n", want: clean},
		"comma on header":    {file: "id,full_name,\n1,Ann\n2,Bo\n", want: clean},
		"empty first column": {file: ",id,full_name\n,1,Ann\n,2,Bo\n", want: clean},
		"reject columns":     {file: "id,_reason,full_name\n1,x,Ann\n2,y,Bo\n", want: clean},
		"title":              {file: "Agents, by id\n\nid;full_name\n1;Ann\n2;Bo\n", want: lower},
		"sep line":           {file: "sep=^\r\n\r\nid^full_name\n1^Ann\n2^Bo\n", want: lower},
		"header row":         {file: "x,y\nid,z\nid,full_name\n1,Ann\n2,Bo\n", options: readOptions{HeaderRow: 3}, want: lower},
		"no header":          {file: "\n1;Ann\n2;Bo\n", options: readOptions{Columns: idAndName}, want: clean},
		"renamed header":     {file: "a,b\n1,Ann\n2,Bo\n", options: readOptions{Columns: idAndName, HeaderRow: 1}, want: clean},
		"header only":        {file: "id,full_name"},
		"null and empty":     {file: "id,full_name\n1,\n2,\"\"\n3,\" \"\n", want: "2:1|∅ / 3:2| / 4:3| "},
		"all quoted":         {file: "\"id\",\"full_name\"\n\"1\",\"\"\n", want: "2:1|∅"},
		"kept spaces":        {file: "id,full_name\n1, Ann \n", options: readOptions{KeepSpaces: true}, want: "2:1| Ann "},
		"lines in a field":   {file: "id,full_name\n1,\"A\r\n\n\"\"n\"\n2,Bo\n", want: "2:1|A\r\n\n\"n / 5:2|Bo"},
		"inch marks":         {file: "id,full_name\n1,5\" pipe\n2,6\" pipe\n", want: `2:1|5" pipe / 3:2|6" pipe`},
		"windows-1252":       {file: "id,full_name\n1,Jos\xe9\n", options: readOptions{Encoding: "windows-1252"}, want: "2:1|José"},
		"latin1":             {file: "id,full_name\n1,O\x92Hare\n", options: readOptions{Encoding: "latin1"}, want: "2:1|O’Hare"},
		"Ctrl-Z":             {file: "id,full_name\r\n1,Ann\r\n2,Bo\r\n\x1a", want: clean},
		"Ctrl-Z in the line": {file: "id,full_name\n1,Ann\n2,Bo\x1a\x1a\r\n", want: clean},
		"Ctrl-Z as text":     {file: "id,full_name\n1,A\x1a\n2,B", want: "2:1|A\x1a / 3:2|B"},
		"codes as formulas": {file: `id,full_name` + "\n" + `="01","=""02"""` + "\n" + `="a"&"b","=""x"""`,
			want: `2:01|02 / 3:="a"&"b"|="x"`},
		"no quotes": {file: "id\tfull_name\n1\t\"\n2\t\"B\" o\n", options: readOptions{Quotes: tabular.NoQuotes},
			want: `2:1|" / 3:2|"B" o`},
		"lines between tabs": {file: "id\tfull_name\tx\n1\t\"A\nn\"\ty\n", want: "2:1|A\nn"},
		"an address":         {file: "id,full_name,x\n1,\"a, b\nc, d\",y\n", want: "2:1|a, b\nc, d"},
		"UTF-16":             {file: "\xff\xfei\x00d\x00\n\x001\x00", want: "2:1|∅"},
	})
}

func TestCSVRowsThatAreNotLoaded(t *testing.T) {
	const header = "id,full_name\n"
	checkFiles(t, "", idAndName, map[string]fileCase{
		"wrong width": {file: header + "1\n2,B,o\n3,Cy\n",
			want: "2!has 1 field where 2 are expected / 3!has 3 fields where 2 are expected / 4:3|Cy"},
		"hidden shift":   {file: "id,full_name,note\n1,Ann,\n2,Bo, Jr,\n", want: "2:1|Ann / 3!has 4 fields where 3 are expected"},
		"unnamed column": {file: "id,full_name,\n1,Bo, Jr\n", want: "2!has a value in column 3 (C), which has no name"},
		"after a quote": {file: header + "1,\"A\"n\"\n2,Bo\n",
			want: `2!has text after a closing quote: a quote within a quoted field is written ""` +
				"; if quotes are only text in this file, set quotes to none / 3:2|Bo"},
		"header again":   {file: header + "1,Ann\n\ufeffID,full_name\n", want: "2:1|Ann / 3!repeats the header"},
		"totals":         {file: header + ",Grand Total:\n", want: "2!looks like a totals row: remove it, or set totals to skip or load"},
		"totals skipped": {file: header + "1,Total\nTOTALS", options: readOptions{Totals: tabular.SkipTotals}, want: "2:1|Total / 3:skip"},
		"totals loaded":  {file: header + "Total,x\n", options: readOptions{Totals: tabular.LoadTotals}, want: "2:Total|x"},
		"wrong bytes": {file: header + "1,\xe9\n2,Bo\n", options: readOptions{Encoding: "utf-8"},
			want: "2!has bytes that are not utf-8 / 3:2|Bo"},
		"unmapped bytes": {file: header + "1,\x81\n", options: readOptions{Encoding: "windows-1252"},
			want: "2!has bytes that are not windows-1252"},

		"empty":        {file: "\ufeff\n", want: "error: the file is empty"},
		"no encoding":  {file: header + "1,Ann\n2,Jos\xe9\n", want: "error: line 3 is not UTF-8: set encoding"},
		"no header":    {file: "1,Ann\n", want: `error: none of the expected names ("id", "full_name")`},
		"twin headers": {file: "id,Full Name,full_name\n", want: "error: two columns have the same name"},
		"sorted-in header": {file: "1,Ann\n" + header + "x,Bo\n",
			want: "error: line 1, above the header, may be data: set header_row to 2"},
		"cut in a quote":    {file: header + "1,\"Ann\n2,Bo\n", want: "error: line 2: a quote is not closed, or the file is cut off"},
		"cut in a row":      {file: header + "1,Ann\n2", want: "error: line 3: the file is cut off"},
		"quote joins lines": {file: header + "1,\"Ann\n2,\"Bo\"\n", want: "error: line 2: a quote is not closed properly"},
		"dittos in TSV": {file: "id\tfull_name\tx\n2\t\"\t20\n3\t\"\t30\n",
			want: "error: lines 2 to 3, which may each be a record: set quotes"},
		"dittos in CSV":       {file: header + "1,Ann\n2,\"\n3,\"\n", want: "error: set quotes"},
		"inches between bars": {file: "id|full_name\n1|\"Big\n2|x\n3|6\"\n", want: "error: set quotes"},
		"markless UTF-16":     {file: "i\x00d\x00\n\x001\x00", want: "error: set encoding to utf-16le"},
		"Windows as latin9": {file: header + "1,O\x92Hare\n", options: readOptions{Encoding: "ISO-8859-15"},
			want: "2!has bytes that are not ISO-8859-15"},
		"long line":    {file: header + strings.Repeat("é", 1<<20), want: "error: line 2: a record is longer than 1 MiB"},
		"long field":   {file: header + `"` + strings.Repeat("x\n", 1<<20), want: "error: a record is longer than 1 MiB"},
		"many columns": {file: strings.Repeat("x,", 2000) + header, want: "error: more than 2000 columns"},
	})
}

func TestHeaderWithoutExpectedNames(t *testing.T) {
	checkFiles(t, "", nil, map[string]fileCase{
		"title": {file: "Report\n\na;b;c\n1;2,5;3\n4;5;6\n", want: "4:1|2,5|3 / 5:4|5|6"},
		"twins": {file: "a,A\n1,2\n", want: "error: two columns have the same name"},
	})
}

func TestCSVReadsWhatAnotherWriterWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", `"`, ",", ";", "\n", "\r\n", " ", `\`}
	var file strings.Builder
	writer := csv.NewWriter(&file)
	must(t, writer.Write([]string{"a", "b", "c"}))
	var want []string
	for line := 2; len(want) < 20_000; {
		row := make([]string, 3)
		for i := range row {
			for range 1 + random.IntN(5) {
				row[i] += pieces[random.IntN(len(pieces))]
			}
		}
		must(t, writer.Write(row))
		want = append(want, fmt.Sprintf("%d:%s", line, strings.Join(row, "|")))
		line += 1 + strings.Count(strings.Join(row, ""), "\n")
	}
	writer.Flush()
	got,
		err := readAll(strings.NewReader(file.String()), "", []string{"a", "b", "c"},
		readOptions{KeepSpaces: true, Quotes: tabular.DoubleQuotes})
	must(t, err)
	equal(t, len(got), len(want))
	for i := range min(len(got), len(want)) {
		equal(t, got[i], want[i])
	}
}
