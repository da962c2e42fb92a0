package main

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// formats loads the same rows from each kind of file.
func (b *bench) formats() {
	rows := max(b.rows/10, 1)
	b.freshTable()
	b.value(`\copy loaded FROM '`+b.wideFile()+`' (FORMAT csv, HEADER)`, fmt.Sprint("DELETE FROM loaded WHERE id > ", rows))
	b.output(b.datacall("expose", "loaded", "--allow", "policy_number,insured,note"))
	want, query := b.checksum("loaded"), b.writeText("all.sql", "SELECT * FROM loaded")
	for _, format := range []string{"csv", "jsonl", "xlsx"} {
		b.runTo("part."+format, b.datacall("run", query, "--format", format))
	}
	plain := must(os.ReadFile(b.path("part.csv")))
	b.write("part.csv.gz", func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		must(packed.Write(plain))
		return packed.Close()
	})
	b.write("part.xml", func(w io.Writer) error { return writeXML(w, must(csv.NewReader(bytes.NewReader(plain)).ReadAll())) })

	names := []string{"part.csv", "part.csv.gz", "part.jsonl", "part.xml", "part.xlsx"}
	if office, err := exec.LookPath("libreoffice"); err == nil {
		// Saved again by a spreadsheet, the workbook has shared strings and that program's styles.
		b.output(exec.CommandContext(b.ctx, office, "-env:UserInstallation=file://"+b.path("office"), "--headless",
			"--convert-to", "xlsx", "--outdir", b.path("libreoffice"), b.path("part.xlsx")))
		names = append(names, "libreoffice/part.xlsx")
	}

	fresh := func() {
		b.freshTable()
		b.restartWorker()
	}
	contenders := []contender{{name: `psql \copy of the CSV`, before: fresh, run: func() int64 {
		b.value(`\copy loaded FROM '` + b.path("part.csv") + `' (FORMAT csv, HEADER)`)
		return 0
	}}}
	for _, name := range names {
		contenders = append(contenders, contender{
			name: "datacall load " + name, before: fresh, run: b.throughWorker("load", "loaded", b.path(name)),
			after: func() { agree(name, b.checksum("loaded"), want) },
		})
	}
	b.compare(fmt.Sprintf("Load %d rows from each format", rows), contenders...)
}

// writeXML takes the names of the elements from the first record.
func writeXML(w io.Writer, records [][]string) error {
	type field struct {
		XMLName xml.Name
		Value   string `xml:",chardata"`
	}
	type row struct{ Fields []field }
	var document struct {
		XMLName xml.Name `xml:"rows"`
		Rows    []row    `xml:"row"`
	}
	for _, record := range records[1:] {
		var fields []field
		for i, value := range record {
			if value != "" {
				fields = append(fields, field{xml.Name{Local: records[0][i]}, value})
			}
		}
		document.Rows = append(document.Rows, row{fields})
	}
	return xml.NewEncoder(w).Encode(document)
}
