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
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

func inlineRow(texts ...string) string {
	return `<row><c t="inlineStr"><is><t>` + strings.Join(texts, `</t></is></c><c t="inlineStr"><is><t>`) + `</t></is></c></row>`
}

func rawWorkbook(t testing.TB, properties string, rows ...string) string {
	return zipped(t, workbookParts(properties, rows...))
}

// workbookParts has a sheet for each of rows. Style 1 is a date, 2 a time, 3 money, 4 a duration and 5 a ZIP code.
func workbookParts(properties string, rows ...string) map[string]string {
	files := map[string]string{
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[Red]0.00&quot; days&quot;"/>` +
			`<numFmt numFmtId="165" formatCode="[h]:mm"/><numFmt numFmtId="166" formatCode="00000"/></numFmts>` +
			`<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>` +
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="21"/><xf numFmtId="164"/>` +
			`<xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
		"xl/strings.xml": `<sst><si><t/></si><si><r><t>ri</t></r><r><rPr><b/></rPr><t>ch_x000D__x005F_x0041_</t></r>` +
			`<rPh><t>no</t></rPh></si><si><t>` + strings.Repeat("x", 30_000) + `</t></si></sst>`,
	}
	sheets, links := "",
		`<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="/xl/strings.xml"/>`
	for i, data := range rows {
		sheets += fmt.Sprintf(`<sheet name="S%d" r:id="r%[1]d"/>`, i+1)
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="%[1]d.xml"/>`, i+1)
		files[fmt.Sprintf("xl/%d.xml", i+1)] = "<worksheet><sheetData>" + data + "</sheetData></worksheet>"
	}
	files["xl/workbook.xml"] = "<workbook><workbookPr " + properties + "/><sheets>" + sheets + "</sheets></workbook>"
	files["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return files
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
		{"", `<c s="4"><v>1.5</v></c>`, "36:00:00"},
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

// secondColumn parses the second column of a workbook's rows.
func secondColumn(t *testing.T, parts map[string]string, postgresType string) string {
	t.Helper()
	reader, err := tabular.Open(strings.NewReader(zipped(t, parts)), "", idAndName, readOptions{})
	must(t, err)
	defer reader.Close()
	var values []string
	for record, err := reader.Next(); err == nil; record, err = reader.Next() {
		value, _, _ := strings.Cut(parsed(t, postgresType, valueOptions{}, record.Fields[1]), ": ")
		values = append(values, value)
	}
	return strings.Join(values, " ")
}

func TestNumberCellsAreReadForTheirColumns(t *testing.T) {
	const zip, zipPlusFour = `[&lt;=99999]00000;00000\-0000`, `00000\-0000`
	for _, c := range []struct{ format, stored, postgresType, want string }{
		{zipPlusFour, "20351234", "text", "02035-1234"},
		{zipPlusFour, "20351234", "integer", "20351234"},
		{zip, "2035", "text", "02035"},
		{zip, "2.0351234E7", "text", "02035-1234"},
		{`000-00-0000`, "1234567890", "text", "1234-56-7890"},
		{`&quot;HO-&quot;0000_);@`, "12", "text", "HO-0012"},
		{`0000\-00\-00`, "20240105", "date", "2024-01-05"},
		{`00000`, "-12", "text", "-12"},
		{`00000`, "1.5", "text", "1.5"},
		{`\$00`, "5", "text", "5"},
		{`#,##0.00`, "1234", "text", "1234"},
		{`[h]:mm:ss`, "0.35416666666666669", "interval", "08:30:00"},
		{`[mm]:ss`, "-1.5", "interval", "-36:00:00"},
		{`[h]:mm`, "0.35416666666666669", "numeric", "reject"},
		{`General`, "0.35416666666666669", "interval", "reject"},
		{`General`, "9.9999999999994316E-2", "numeric(12,2)", "0.10"},
		{`General`, "-9.9999999999994316E-2", "money", "-0.10"},
		{`General`, "9.9999999999994316E-2", "real", "0.1"},
		{`General`, "-5.6843418860808015E-14", "numeric(12,2)", "0.00"},
		{`General`, "2.99999999999", "integer", "3"},
		{`General`, "0.100000002", "numeric(12,2)", "reject"},
		{`General`, "0.33333333333333331", "numeric(20,10)", "reject"},
		{`General`, "3.3333333333333335E-3", "real", "reject"},
	} {
		parts := workbookParts("", inlineRow(idAndName...)+`<row><c><v>1</v></c><c s="5"><v>`+c.stored+`</v></c></row>`)
		parts["xl/styles.xml"] = strings.Replace(parts["xl/styles.xml"], `"00000"`, `"`+c.format+`"`, 1)
		if got := secondColumn(t, parts, c.postgresType); got != c.want {
			t.Errorf("%s in %s gave %s as %s, want %s", c.stored, c.format, got, c.postgresType, c.want)
		}
	}
	equal(t, parsed(t, "numeric(12,2)", valueOptions{}, pgvalue.Field{Text: []byte("0.0999999999999943")})[:6], "reject")
}

func TestAFormulasPlaceholderIsNotItsResult(t *testing.T) {
	rows := inlineRow(idAndName...)
	for _, cell := range []string{
		`<f>1+1</f><v>0</v>`, `<f>1+1</f><v>2</v>`, `<f t="array" ref="B4:B5">X</f><v>0</v>`, `<v>0</v>`, `<v>0</v>`,
	} {
		rows += `<row><c><v>1</v></c><c>` + cell + `</c></row>`
	}
	parts := workbookParts("", rows)
	equal(t, secondColumn(t, parts, "integer"), "0 2 0 0 0")
	parts["xl/workbook.xml"] = strings.Replace(parts["xl/workbook.xml"], "</sheets>", `</sheets><calcPr fullCalcOnLoad="1"/>`, 1)
	equal(t, secondColumn(t, parts, "integer"), "reject 2 reject reject 0")
}

func TestPartsAreFoundHoweverTheyAreNamed(t *testing.T) {
	for _, rename := range []*strings.Replacer{
		strings.NewReplacer("/", `\`),
		strings.NewReplacer("xl/", "XL/", "workbook", "Workbook", "strings", "Strings"),
		strings.NewReplacer("xl/", ""),
		strings.NewReplacer("xl/", "/xl/", "workbook", "workbook2"),
	} {
		parts := map[string]string{"[Content_Types].xml": "<Types/>"}
		for name, content := range workbookParts("", inlineRow(idAndName...)+`<row><c t="s"><v>1</v></c><c s="5"><v>7</v></c></row>`) {
			parts[rename.Replace(name)] = strings.Replace(content, "/xl/strings", "strings", 1)
		}
		equal(t, secondColumn(t, parts, "text"), "00007")
	}
}

func FuzzNumberFormat(f *testing.F) {
	f.Add(`[&lt;=99999]00000;00000\-0000;&quot;x&quot;_)`, uint32(2035))
	f.Fuzz(func(t *testing.T, format string, number uint32) {
		parts := workbookParts("", fmt.Sprintf(`%s<row><c><v>1</v></c><c s="5"><v>%d</v></c></row>`, inlineRow(idAndName...), number))
		parts["xl/styles.xml"] = strings.Replace(parts["xl/styles.xml"], `"00000"`, `"`+format+`"`, 1)
		if _, err := readAll(strings.NewReader(zipped(t, parts)), "", idAndName, readOptions{}); err != nil {
			checkErrorKind(t, err)
		} else if got := secondColumn(t, parts, "bigint"); got != "reject" {
			equal(t, got, fmt.Sprint(number))
		}
	})
}

func TestSheets(t *testing.T) {
	data, notes := inlineRow(idAndName...)+inlineRow("1", "Ann"), inlineRow("Read me")
	checkFiles(t, "a.xlsx", idAndName, map[string]fileCase{
		"notes first": {file: rawWorkbook(t, "", notes, data, ""), want: "2:1|Ann"},
		"two of data": {file: rawWorkbook(t, "", data, notes, data), want: `error: set sheet to one of "S1", "S3"`},
		"chosen":      {file: rawWorkbook(t, "", data+data, data), options: readOptions{Sheet: "s2"}, want: "2:1|Ann"},
		"no such": {file: rawWorkbook(t, "", data), options: readOptions{Sheet: "x"},
			want: `error: no sheet "x", only "S1"`},
		"empty rows": {file: rawWorkbook(t, "", data+strings.Repeat("<row/>", 1_000_000)+inlineRow("2")),
			want: "2:1|Ann / 1000003:2|∅"},
		"damaged": {file: rawWorkbook(t, "", data+`<row><c t="s"><v>9</v></c></row>`), want: "error: damaged at cell A3"},
		"far column": {file: rawWorkbook(t, "", data+`<row><c r="XFD3"><v>9</v></c></row>`),
			want: "error: more than 2000 columns"},
		"long strings": {file: rawWorkbook(t, "", data+"<row>"+strings.Repeat(`<c t="s"><v>2</v></c>`, 40)+"</row>"),
			want: "error: longer than 1 MiB"},
		"one string in every row": {file: rawWorkbook(t, "", data+strings.Repeat(`<row><c t="s"><v>2</v></c></row>`, 10_000)),
			options: readOptions{HeaderRow: 20_000}, want: "error: more than 200 times its size"},
		"renamed CSV": {file: "id\n1\n", want: "error: not an xlsx workbook"},
		"ods":         {file: zipped(t, map[string]string{"mimetype": "", "content.xml": ""}), want: "error: save it as xlsx"},
		"xls":         {file: "\xd0\xcf\x11\xe0\xa1\xb1", want: "error: old .xls"},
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
