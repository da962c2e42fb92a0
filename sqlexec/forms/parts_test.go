package forms_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/forms"
)

func zipped(t testing.TB, parts map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		must(t, err)
		_, err = io.WriteString(w, parts[name])
		must(t, err)
	}
	must(t, archive.Close())
	return out.Bytes()
}

func unzipped(t testing.TB, file string) map[string]string {
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	must(t, err)
	parts := map[string]string{}
	for _, entry := range archive.File {
		part, err := entry.Open()
		must(t, err)
		content, err := io.ReadAll(part)
		must(t, err)
		parts[entry.Name] = string(content)
	}
	return parts
}

const declaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"

// rawParts is a workbook with the sheets S and T.
func rawParts(first, second string) map[string]string {
	return map[string]string{
		"xl/workbook.xml": `<workbook><workbookProtection lockStructure="1"/><sheets><sheet name="S" r:id="a"/>` +
			`<sheet name="T" r:id="b"/></sheets><definedNames><definedName name="n">S!$A$1</definedName></definedNames>` +
			`<pivotCaches/></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" Target="s.xml"/>` +
			`<Relationship Id="b" Type="x/worksheet" Target="t.xml"/></Relationships>`,
		"xl/s.xml":          first,
		"xl/t.xml":          second,
		"xl/vbaProject.bin": "\x00\xffmacros",
		"xl/pivotCache/pivotCacheDefinition1.xml": `<pivotCacheDefinition recordCount="1"/>`,
	}
}

const (
	emptySheet = "<worksheet><sheetData/></worksheet>"
	rawForm    = "workbook: book.xlsm\ncells: {S!B1: {value: 7}, S!A2: {value: a}, S!C3: {value: 8}, S!E9: {value: true}}"
	oddSheet   = `<x:worksheet xmlns:x="u"><x:dimension ref="A1:C3"/><x:cols><x:col min="5" max="5" style="4"/></x:cols><x:sheetData>` +
		`<x:row spans="1:3" ht="30"><x:c t="inlineStr"><x:is><x:t>a&amp;b</x:t></x:is></x:c><x:c s="2" t="b"><x:v>1</x:v></x:c>` +
		`<x:c t="str"><x:f>B1&amp;"x"</x:f><x:v>stale</x:v></x:c></x:row><x:row r="3" s="3" customFormat="1"/></x:sheetData>` +
		`<x:sheetProtection sheet="1" hashValue="q=="/><x:other note="a&#10;&quot;b"/></x:worksheet>`
)

func TestAllButTheFiguresStays(t *testing.T) {
	const totals = `<worksheet><sheetData><row r="1"><c r="A1" t="e"><f t="shared" si="0" ref="A1:B1">1/S!B1</f><v>#DIV/0!</v></c>` +
		`<c r="B1"><f t="shared" si="0"/><v>9</v></c><c r="C1" cm="1"><f t="array" ref="C1:D1">S!B1:C1</f><v>9</v></c>` +
		`<c r="D1"><v>9</v></c><c r="E1"><v>5</v></c></row></sheetData></worksheet>`
	parts := rawParts(oddSheet, totals)
	form, err := forms.New(rawForm, zipped(t, parts))
	must(t, err)
	file := written(t, fill(t, form, resultOf(t)))["book.xlsm"]
	equal(t, written(t, fill(t, form, resultOf(t)))["book.xlsm"], file)

	parts["xl/s.xml"] = declaration +
		`<x:worksheet xmlns:x="u"><x:dimension ref="A1:E9"/><x:cols><x:col min="5" max="5" style="4"/></x:cols><x:sheetData>` +
		`<x:row ht="30" r="1"><x:c t="inlineStr" r="A1"><x:is><x:t>a&amp;b</x:t></x:is></x:c><x:c r="B1" s="2"><x:v>7</x:v></x:c>` +
		`<x:c r="C1"><x:f>B1&amp;&#34;x&#34;</x:f></x:c></x:row>` +
		`<x:row r="2"><x:c r="A2" t="inlineStr"><x:is><x:t xml:space="preserve">a</x:t></x:is></x:c></x:row>` +
		`<x:row s="3" customFormat="1" r="3"><x:c r="C3" s="3"><x:v>8</x:v></x:c></x:row>` +
		`<x:row r="9"><x:c r="E9" s="4" t="b"><x:v>1</x:v></x:c></x:row></x:sheetData>` +
		`<x:sheetProtection sheet="1" hashValue="q=="/><x:other note="a&#xA;&#34;b"/></x:worksheet>`
	parts["xl/t.xml"] = declaration + `<worksheet><sheetData><row r="1"><c r="A1"><f t="shared" si="0" ref="A1:B1">1/S!B1</f></c>` +
		`<c r="B1"><f t="shared" si="0"/></c><c cm="1" r="C1"><f t="array" ref="C1:D1">S!B1:C1</f></c>` +
		`<c r="D1"/><c r="E1"><v>5</v></c></row></sheetData></worksheet>`
	parts["xl/workbook.xml"] = declaration + strings.Replace(parts["xl/workbook.xml"], "<pivot", `<calcPr fullCalcOnLoad="1"/><pivot`, 1)
	parts["xl/pivotCache/pivotCacheDefinition1.xml"] = declaration + `<pivotCacheDefinition recordCount="1" refreshOnLoad="1"/>`
	got := unzipped(t, file)
	for name, want := range parts {
		equal(t, got[name], want)
	}
	equal(t, len(got), len(parts))
}

func TestAValidationThatRefersToAnotherSheet(t *testing.T) {
	const extension = `<worksheet><sheetData/><extLst><ext><x14:dataValidations><x14:dataValidation type="list">` +
		`<x14:formula1><xm:f>T!$A$1:$A$2</xm:f></x14:formula1><xm:sqref>B1 C3</xm:sqref></x14:dataValidation>` +
		`</x14:dataValidations></ext></extLst></worksheet>`
	form, err := forms.New(
		rawForm,
		zipped(t, rawParts(extension, "<worksheet><sheetData><row><c><v>7</v></c></row></sheetData></worksheet>")),
	)
	must(t, err)
	equal(t, lines(fill(t, form, resultOf(t)).Report.Problems), "S!C3: its validation takes one of the values in T!A1:A2, and refuses 8\n")
}

func TestDamagedWorkbooks(t *testing.T) {
	withRows := func(rows string) []byte {
		return zipped(t, rawParts("<worksheet><sheetData>"+rows+"</sheetData></worksheet>", emptySheet))
	}
	whole := withRows("")
	lacking := rawParts(emptySheet, emptySheet)
	delete(lacking, "xl/t.xml")
	validated := "<worksheet><sheetData/><dataValidations>" +
		strings.Repeat(`<dataValidation type="whole" sqref="A1"/>`, 200_001) + "</dataValidations></worksheet>"
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/_rels/workbook.xml.rels", UncompressedSize64: 1 << 30})
	must(t, errors.Join(err, archive.Close()))
	for want, file := range map[string][]byte{
		"not an xlsx or xlsm workbook":               []byte("zip,premium\n"),
		"an old .xls, or has a password":             []byte("\xd0\xcf\x11\xe0\xa1\xb1"),
		"damaged or cut off":                         whole[:len(whole)-30],
		"xl/vbaProject.bin: zip: checksum error":     bytes.Replace(whole, []byte("macros"), []byte("macroz"), 1),
		`the sheet "T" has no part`:                  zipped(t, lacking),
		`sheet "T": it has no sheetData`:             zipped(t, rawParts(emptySheet, "")),
		`sheet "S": line 1: not well-formed`:         withRows("<row></c>"),
		"row 1 is out of order":                      withRows(`<row r="2"/><row r="1"/>`),
		"cell A1 is out of order":                    withRows(`<row><c r="B1"/><c r="A1"/></row>`),
		"cell A1 cannot be read":                     withRows(`<row><c t="s"><v>9</v></c></row>`),
		"too large: it unpacks to more than 512 MiB": bomb.Bytes(),
		"more than 1,000,000 ranges":                 zipped(t, rawParts(validated, emptySheet)),
		"larger than 64 MiB":                         make([]byte, forms.MaxWorkbookBytes+1),
	} {
		if _, err := forms.New(rawForm, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadForms(t *testing.T) {
	const table, fixed = "workbook: b\ntables:\n- {sheet: S, ", "file: {name: a, format: fixed, length: 9, records: [{set: 1, fields: ["
	book := zipped(t, rawParts(emptySheet, emptySheet))
	for _, c := range [][2]string{
		{"", "needs either workbook"},
		{"workbook: b", "fills nothing"},
		{"workbook: b\ntabels: []", `line 2: unknown key "tabels"`},
		{"workbook: b\ntables: [null]", "table 1: it needs sheet, rows and columns"},
		{"workbook: b\ncells: {C4: {value: 1}}", "cells: C4: write a cell with its sheet"},
		{"workbook: b\ncells: {S!C4: {value: 1, param: a}}", "give one of param, value and column"},
		{"workbook: b\ncells: {S!C4: {value: [1]}}", "one number, date or text"},
		{"workbook: b\ncells: {Cover!C4: {value: 1}}", `b has no sheet "Cover", only "S", "T"`},
		{table + "rows: 9-2, columns: {a: A}}", `table 1: rows is "9-2"`},
		{table + "rows: 2, columns: {a: A1}}", `a is "A1": write a column's letters`},
		{table + "rows: 2, columns: {a: XFE}}", "from A to XFD"},
		{table + "rows: 2, keys: {a: A}, columns: {b: a}}", "a and b both have column A"},
		{table + "rows: 2, columns: {a: A}, missing: 0}", "missing and unlisted go with keys"},
		{table + "rows: 2, keys: {a: A}, columns: {b: B}, missing: {c: 0}}", "missing: c is not under columns"},
		{table + "rows: 2, keys: {a: A}, columns: {b: B}, unlisted: drop}", `unlisted is "drop"`},
		{"file: {name: a, format: csv, records: [{set: 1}]}", "use fixed or delimited"},
		{"file: {name: a, format: delimited, encoding: utf-16, records: [{set: 1}]}", "an encoding of single bytes"},
		{fixed + "{column: a, start: 5, length: 6}]}]}", "record 1: field 1: it needs a start and a length within"},
		{fixed + "{column: a, start: 1, length: 3}, {column: b, start: 3, length: 1}]}]}", "position 1-3 and position 3 overlap"},
		{fixed + "{column: a, start: 1, length: 4, date_format: MMYY}]}]}", "set century_start"},
		{fixed + "{total: a, start: 1, length: 4}]}]}", `the transmittal has no total "a"`},
	} {
		if _, err := forms.New(c[0], book); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestAFormIsWholeOnceLoaded(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "form.yaml"), []byte("\ufeff"+rawForm), 0o600))
	_, err := forms.Load(filepath.Join(folder, "form.yaml"))
	equal(t, errors.Is(err, os.ErrNotExist), true)
	must(t, os.WriteFile(filepath.Join(folder, "book.xlsm"), zipped(t, rawParts(emptySheet, emptySheet)), 0o600))
	form, err := forms.Load(filepath.Join(folder, "form.yaml"))
	must(t, errors.Join(err, os.RemoveAll(folder)))

	encoded, err := json.Marshal(form)
	must(t, err)
	contains(t, string(encoded), `{"format":1,"definition":"workbook: `, `"workbook":"UEs`)
	var restored forms.Form
	must(t, json.Unmarshal(encoded, &restored))
	equal(t, written(t, fill(t, &restored, resultOf(t))), written(t, fill(t, form, resultOf(t))))
	equal(t, restored.Digest(), form.Digest())
	restored.Workbook = zipped(t, rawParts(oddSheet, emptySheet))
	equal(t, restored.Digest() == form.Digest(), false)
	restored.Format++
	contains(t, restored.Validate().Error(), "in format 2")
}

func TestWritingEndsWithItsContext(t *testing.T) {
	files, err := fill(t, formOf(t, byZIP+"}", zipBook(t)), resultOf(t, []string{zipRows})).Files()
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, errors.Is(files[0].Write(ctx, io.Discard), context.Canceled), true)
	equal(t, files[0].Beside("out/a.xlsx"), "out/a.xlsx")
}

// Whatever a sheet holds, it is refused, or else filled into well-formed XML that has the figures.
func FuzzSheet(f *testing.F) {
	f.Add(oddSheet)
	f.Add(`<worksheet><sheetData><row r="2"><c r="B2"><f t="array" ref="B2:B4">SUM(A1:A9)</f></c><extLst/></row></sheetData>` +
		`<mergeCells><mergeCell ref="B1:C1"/></mergeCells><dataValidations>` +
		`<dataValidation type="whole" sqref="C:C"><formula1>n</formula1><formula2>B1</formula2></dataValidation>` +
		`</dataValidations></worksheet>`)
	f.Fuzz(func(t *testing.T, sheet string) {
		form, err := forms.New(rawForm, zipped(t, rawParts(sheet, emptySheet)))
		if err != nil {
			return
		}
		filled := fill(t, form, resultOf(t))
		if filled.Report.Err() != nil {
			return
		}
		file := written(t, filled)["book.xlsm"]
		must(t, xml.Unmarshal([]byte(unzipped(t, file)["xl/s.xml"]), new(struct{})))
		again, err := forms.New(rawForm, []byte(file))
		must(t, err)
		contains(t, lines(fill(t, again, resultOf(t)).Report.Notes), "S!B1, S!A2, S!C3, S!E9: held a value")
	})
}

// Whatever a definition says, it is refused, or has problems, or is written.
func FuzzDefinition(f *testing.F) {
	f.Add(rawForm)
	f.Add("workbook: book.xlsm\ntables: [{sheet: S, rows: 1-4, keys: {zip: A}, columns: {premium: E}, missing: 0, unlisted: append}]")
	f.Add(planForm)
	f.Add("file: {name: a, format: delimited, encoding: ebcdic, records: [{set: main}, {fields: [{param: valued, date_format: YYYYDDD}]}]}")
	book := zipped(f, rawParts(oddSheet, emptySheet))
	result := resultOf(
		f,
		[]string{planRows, "OH|1|2024-06-15|-0.50|02035", "∅|∅|infinity|NaN|é"},
		[]string{"premium money|zip text", "$1|1"},
	)
	f.Fuzz(func(t *testing.T, definition string) {
		form, err := forms.New(definition, book)
		if err != nil {
			form, err = forms.New(definition, nil)
		}
		if err != nil {
			return
		}
		if filled := fill(t, form, result); filled.Report.Err() == nil {
			equal(t, len(written(t, filled)) > 0, true)
		}
	})
}
