package tabular_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"go.uber.org/goleak"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func inlineRow(texts ...string) string {
	return `<row><c t="inlineStr"><is><t>` + strings.Join(texts, `</t></is></c><c t="inlineStr"><is><t>`) + `</t></is></c></row>`
}

// rawWorkbook has a sheet for each of rows. Style 1 is a date, 2 a time, 3 money, 4 a duration and 5 a ZIP code.
func rawWorkbook(t testing.TB, properties string, rows ...string) string {
	files := map[string]string{
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[Red]0.00&quot; days&quot;"/><numFmt numFmtId="165" formatCode="[h]:mm"/><numFmt numFmtId="166" formatCode="00000"/></numFmts>` +
			`<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="21"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
		"xl/strings.xml": `<sst><si><t/></si><si><r><t>ri</t></r><r><rPr><b/></rPr><t>ch_x000D__x005F_x0041_</t></r><rPh><t>no</t></rPh></si><si><t>` + strings.Repeat("x", 30_000) + `</t></si></sst>`,
	}
	sheets, links := "", `<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="/xl/strings.xml"/>`
	for i, data := range rows {
		sheets += fmt.Sprintf(`<sheet name="S%d" r:id="r%[1]d"/>`, i+1)
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="%[1]d.xml"/>`, i+1)
		files[fmt.Sprintf("xl/%d.xml", i+1)] = "<worksheet><sheetData>" + data + "</sheetData></worksheet>"
	}
	files["xl/workbook.xml"] = "<workbook><workbookPr " + properties + "/><sheets>" + sheets + "</sheets></workbook>"
	files["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return zipped(t, files)
}

func TestCellsGiveWhatTheyHold(t *testing.T) {
	const failed = "reject: the cell holds an error, or a formula that was never calculated"
	for _, c := range []struct{ properties, cell, want string }{
		{"", `<c s="3"><v>1234.5599999999999</v></c>`, "1234.56"},
		{"", `<c><v>1.5E-7</v></c>`, "0.00000015"},
		{"", `<c><v>9007199254740993</v></c>`, "9007199254740993"},
		{"", `<c s="1"><v>45306</v></c>`, "2024-01-15"},
		{`date1904="1"`, `<c s="1"><v>43844</v></c>`, "2024-01-15"},
		{"", `<c s="1"><v>45306.604166666664</v></c>`, "2024-01-15 14:30:00"},
		{"", `<c s="1"><v>59</v></c>`, "1900-02-28"},
		{"", `<c s="1"><v>60</v></c>`, "1900-02-29"},
		{"", `<c s="1"><v>61</v></c>`, "1900-03-01"},
		{`date1904="1"`, `<c s="1"><v>2958465</v></c>`, "10004-01-01"},
		{"", `<c s="2"><v>0.75</v></c>`, "18:00:00"},
		{"", `<c s="4"><v>1.5</v></c>`, "1.5"},
		{"", `<c s="5"><v>1110</v></c>`, "01110"},
		{"", `<c t="b"><v>0</v></c>`, "false"},
		{"", `<c t="s"><v>1</v></c>`, "rich\r_x0041_"},
		{"", `<c t="s"><v>0</v></c>`, "null"},
		{"", `<c><f>1+1</f><v>2</v></c>`, "2"},
		{"", `<c t="str"><f>""</f><v></v></c>`, "null"},
		{"", `<c><f>1+1</f><v/></c>`, failed},
		{"", `<c t="str"><f>1+1</f></c>`, failed},
		{"", `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, failed},
	} {
		file := rawWorkbook(t, c.properties, inlineRow(idAndName...)+`<row r="7"><c><v>1</v></c>`+c.cell+`</row>`)
		reader, err := tabular.Open(strings.NewReader(file), "", idAndName, readOptions{})
		must(t, err)
		record, err := reader.Next()
		must(t, err)
		if got := parsed(t, "text", valueOptions{}, record.Fields[1]); got != c.want {
			t.Errorf("%s gave %q, want %q", c.cell, got, c.want)
		}
		equal(t, reader.Place(record, 1), "S1!B7")
		must(t, reader.Close())
	}
}

func TestSheets(t *testing.T) {
	data, notes := inlineRow(idAndName...)+inlineRow("1", "Ann"), inlineRow("Read me")
	checkFiles(t, "a.xlsx", idAndName, map[string]fileCase{
		"notes first":             {file: rawWorkbook(t, "", notes, data, ""), want: "2:1|Ann"},
		"two of data":             {file: rawWorkbook(t, "", data, notes, data), want: `error: set sheet to one of "S1", "S3"`},
		"chosen":                  {file: rawWorkbook(t, "", data+data, data), options: readOptions{Sheet: "s2"}, want: "2:1|Ann"},
		"no such":                 {file: rawWorkbook(t, "", data), options: readOptions{Sheet: "x"}, want: `error: no sheet "x", only "S1"`},
		"empty rows":              {file: rawWorkbook(t, "", data+strings.Repeat("<row/>", 1_000_000)+inlineRow("2")), want: "2:1|Ann / 1000003:2|∅"},
		"damaged":                 {file: rawWorkbook(t, "", data+`<row><c t="s"><v>9</v></c></row>`), want: "error: damaged at cell A3"},
		"far column":              {file: rawWorkbook(t, "", data+`<row><c r="XFD3"><v>9</v></c></row>`), want: "error: more than 2000 columns"},
		"long strings":            {file: rawWorkbook(t, "", data+"<row>"+strings.Repeat(`<c t="s"><v>2</v></c>`, 40)+"</row>"), want: "error: longer than 1 MiB"},
		"one string in every row": {file: rawWorkbook(t, "", data+strings.Repeat(`<row><c t="s"><v>2</v></c></row>`, 10_000)), options: readOptions{HeaderRow: 20_000}, want: "error: more than 200 times its size"},
		"renamed CSV":             {file: "id\n1\n", want: "error: not an xlsx workbook"},
		"ods":                     {file: zipped(t, map[string]string{"mimetype": "", "content.xml": ""}), want: "error: save it as xlsx"},
		"xls":                     {file: "\xd0\xcf\x11\xe0\xa1\xb1", want: "error: old .xls"},
	})
}

func TestReadsAnotherWritersWorkbook(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	must(t, book.SetCellValue("Sheet1", "B1", "Agents"))
	_, err := book.NewSheet("Hidden")
	must(t, err)
	for _, sheet := range book.GetSheetList() {
		must(t, book.SetSheetRow(sheet, "B3", &[]string{"ID", "Full name", "since"}))
		must(t, book.SetSheetRow(sheet, "B4", &[]any{0.5, "0111", time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)}))
	}
	must(t, book.SetSheetVisible("Hidden", false))
	var file bytes.Buffer
	must(t, book.Write(&file))
	records, err := readAll(&file, "", []string{"id", "full_name", "since"}, readOptions{})
	must(t, err)
	equal(t, records, []string{"4:0.5|0111|2024-02-29"})
}

func TestClosingEarlyEndsTheUnpacking(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	file := rawWorkbook(t, "", inlineRow(idAndName...)+strings.Repeat(inlineRow("1", "Ann"), 50_000))
	reader, err := tabular.Open(strings.NewReader(file), "", idAndName, readOptions{})
	must(t, err)
	must(t, reader.Close())
}

func FuzzSheet(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" s="1"><v>45306.5</v></c><c t="s"><v>1</v></c></row>` + inlineRow("_x0041_"))
	f.Fuzz(func(t *testing.T, rows string) {
		_, err := readAll(strings.NewReader(rawWorkbook(t, "", inlineRow(idAndName...)+rows)), "", idAndName, readOptions{})
		checkErrorKind(t, err)
	})
}
