package main

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

const formColumns = 113

// forms fills a sheet of listed ZIPs, from a result that has them in the opposite order.
func (b *bench) forms() {
	zips := max(2, 41_000*b.rows/1_000_000)
	figures := repeated(formColumns, ", ", "(n * 37 + %[1]d) * 1.01 AS c%[1]d")
	query := fmt.Sprintf("SELECT lpad(n::text, 5, '0') AS zip, %s FROM generate_series(%d, 1, -1) AS n", figures, zips)
	pattern := b.local("zips.sql", query)
	contenders := []contender{
		b.copyOut(query),
		{
			name: "datacall run --format xlsx",
			run:  func() int64 { return b.runTo("own.xlsx", b.datacall("run", pattern, "--format", "xlsx")) },
		},
	}
	var columns []string
	for column := range formColumns {
		columns = append(columns, fmt.Sprintf("c%d: %s", column, xlsx.ColumnLetters(column+1)))
	}
	for _, name := range []string{"only the ZIPs", "every cell styled and validated"} {
		file := fmt.Sprint("listed", len(contenders))
		b.write(file+".xlsx", func(w io.Writer) error { return writeListedZIPs(w, zips, name != "only the ZIPs") })
		const definition = "workbook: %s.xlsx\ntables: [{sheet: Data, rows: 2-%d, keys: {zip: A}, columns: {%s}, missing: 0}]"
		form := b.local(file+".yaml", fmt.Sprintf(definition, file, zips+1, strings.Join(columns, ", ")))
		contenders = append(contenders, contender{
			name: "datacall forms try, " + name,
			run: func() int64 {
				return b.run(b.datacall("forms", "try", form, pattern, "--out", "filled.xlsx"), io.Discard)
			},
			after: func() { b.checkFilled(zips) },
		})
	}
	b.compare(fmt.Sprintf("A form of %d listed ZIPs by %d columns", zips, formColumns), contenders...)
}

// checkFilled reads every figure back, and requires it to be that of its row's ZIP.
func (b *bench) checkFilled(zips int) {
	file := must(os.Open(b.path("filled.xlsx")))
	defer file.Close()
	reader := must(tabular.Open(file, "", nil, tabular.ReadOptions{Totals: tabular.LoadTotals}))
	defer reader.Close()
	for zip := 1; zip <= zips; zip++ {
		fields := must(reader.Next()).Fields
		for column, field := range fields[1:] {
			want := float64((zip*37+column)*101) / 100
			agree("a figure", must(strconv.ParseFloat(string(field.Text), 64)), want)
		}
		agree("the columns", len(fields), formColumns+1)
	}
}

func writeListedZIPs(w io.Writer, zips int, prepared bool) error {
	const links = `<Relationships><Relationship Id="a" Type="x/worksheet" Target="data.xml"/></Relationships>`
	archive := zip.NewWriter(w)
	must(io.WriteString(must(archive.Create("xl/_rels/workbook.xml.rels")), links))
	must(io.WriteString(must(archive.Create("xl/workbook.xml")), `<workbook><sheets><sheet name="Data" r:id="a"/></sheets></workbook>`))
	sheet := bufio.NewWriter(must(archive.Create("xl/data.xml")))
	sheet.WriteString(`<worksheet><sheetData><row r="1">`)
	var letters []string
	for column := range formColumns + 1 {
		letters = append(letters, xlsx.ColumnLetters(column))
		fmt.Fprintf(sheet, `<c t="inlineStr"><is><t>Heading %d</t></is></c>`, column)
	}
	for row := 2; row <= zips+1; row++ {
		fmt.Fprintf(sheet, `</row><row r="%d"><c r="A%[1]d"><v>%d</v></c>`, row, row-1)
		for column := 1; prepared && column <= formColumns; column++ {
			fmt.Fprintf(sheet, `<c r="%s%d" s="1"/>`, letters[column], row)
		}
	}
	sheet.WriteString("</row></sheetData>")
	if prepared {
		fmt.Fprintf(sheet, `<dataValidations><dataValidation type="decimal" operator="greaterThan" sqref="B2:%s%d">`+
			`<formula1>0</formula1></dataValidation></dataValidations>`, letters[formColumns], zips+1)
	}
	sheet.WriteString("</worksheet>")
	return errors.Join(sheet.Flush(), archive.Close())
}
