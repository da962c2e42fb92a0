package writers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// Form is a workbook for a person to fill in: a sheet of rows with one column left
// blank, and a sheet of instructions.
type Form struct {
	Columns []string
	// Answer is the column to fill in, from 0.
	Answer int
	// Entry are further columns whose blank cells take text, keeping its leading zeros.
	Entry        []int
	Sections     []FormSection
	Instructions []string
}

// FormSection is rows that take the same kind of answer.
type FormSection struct {
	Rows [][]string
	Rule CellRule
}

// CellRule is what a spreadsheet checks as an answer is typed. Pasting gets round it, so it is only a help.
type CellRule struct {
	// Type is integer, numeric, date or text.
	Type string
	// Min and Max are numbers or ISO dates, and may be empty.
	Min, Max string
	Choices  []string
	// Hint is shown on the cell, and when an answer is refused.
	Hint string
}

// WriteXLSX writes the form with the sheets Answers and Instructions.
func (f Form) WriteXLSX(w io.Writer) error {
	e := newXLSXEncoder(bufio.NewWriterSize(w, chars.BufferBytes), preface{})
	if err := e.beginSheet("Answers", f.header()); err != nil {
		return err
	}
	const answerWidth = 14
	e.widths[f.Answer] = answerWidth
	var validations bytes.Buffer
	first := 2
	for _, section := range f.Sections {
		textual := f.Entry
		if section.Rule.Type == "text" {
			textual = append([]int{f.Answer}, textual...)
		}
		for _, row := range section.Rows {
			if err := e.row(cellsOf(row, textual)); err != nil {
				return err
			}
		}
		cells := fmt.Sprintf("%[1]s%[2]d:%[1]s%[3]d", xlsx.ColumnLetters(f.Answer), first, first+len(section.Rows)-1)
		section.Rule.write(&validations, cells)
		first += len(section.Rows)
	}
	if err := e.release(); err != nil {
		return err
	}
	fmt.Fprintf(
		e.sheetWriter.out,
		`</sheetData><dataValidations count="%d">%s</dataValidations></worksheet>`,
		len(f.Sections),
		&validations,
	)
	if err := e.sheetWriter.out.Flush(); err != nil {
		return err
	}
	if err := e.beginSheet("Instructions", []messages.Column{{Name: "How to fill this in"}}); err != nil {
		return err
	}
	for _, line := range f.Instructions {
		if err := e.row(cellsOf([]string{line}, nil)); err != nil {
			return err
		}
	}
	if err := e.endSet(); err != nil {
		return err
	}
	return e.finish()
}

// WriteCSV writes the rows alone.
// An apostrophe goes before text that a spreadsheet would take for a formula.
func (f Form) WriteCSV(w io.Writer) error {
	out, err := New(w, tabular.CSV, f.header())
	if err != nil {
		return err
	}
	for _, section := range f.Sections {
		for _, row := range section.Rows {
			cells := cellsOf(row, nil)
			for i, text := range row {
				if LooksLikeFormula(text) {
					cells[i] = []byte("'" + text)
				}
			}
			if err := out.Row(cells); err != nil {
				return err
			}
		}
	}
	return out.Close()
}

// LooksLikeFormula reports whether a spreadsheet would calculate this field of a CSV file.
func LooksLikeFormula(text string) bool {
	return text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0]))
}

func (f Form) header() []messages.Column {
	columns := make([]messages.Column, len(f.Columns))
	for i, name := range f.Columns {
		columns[i].Name = name
	}
	return columns
}

// cellsOf leaves empty cells out, except in the textual columns, where they carry the format.
func cellsOf(row []string, textual []int) [][]byte {
	cells := make([][]byte, len(row))
	for i, text := range row {
		if text != "" {
			cells[i] = []byte(text)
		}
	}
	for _, i := range textual {
		cells[i] = append([]byte{}, cells[i]...)
	}
	return cells
}

// Excel takes a workbook for damaged if a validation's message or list is longer than this.
const maxValidationChars = 255

func (r CellRule) write(out *bytes.Buffer, cells string) {
	hint := utf16.Encode([]rune(r.Hint))
	message := attributeText(string(utf16.Decode(hint[:min(len(hint), maxValidationChars)])))
	kind, formulas := r.check()
	fmt.Fprintf(
		out,
		`<dataValidation type="%s" allowBlank="1" showInputMessage="1" showErrorMessage="1" error="%s" prompt="%[2]s" sqref="%s">`,
		kind,
		message,
		cells,
	)
	for i, formula := range formulas {
		fmt.Fprintf(out, "<formula%d>%s</formula%[1]d>", i+1, xlsx.AppendText(nil, []byte(formula)))
	}
	out.WriteString("</dataValidation>")
}

// check gives the validation's type, and its list or the two ends of its range.
func (r CellRule) check() (kind string, formulas []string) {
	const largest, lastDay = "1E+300", "2958465"
	list := strings.Join(r.Choices, ",")
	or := func(bound, open string) string {
		if day, err := time.Parse(time.DateOnly, bound); err == nil {
			return fmt.Sprint(max(1, day.Unix()/secondsPerDay+epochSerial))
		} else if bound == "" || r.Type == "date" {
			return open
		}
		return bound
	}
	switch {
	case list != "" && len(list) <= maxValidationChars && !strings.ContainsAny(strings.Join(r.Choices, ""), `,"`):
		return "list", []string{`"` + list + `"`}
	case r.Type == "integer":
		return "whole", []string{or(r.Min, "-"+largest), or(r.Max, largest)}
	case r.Type == "numeric":
		return "decimal", []string{or(r.Min, "-"+largest), or(r.Max, largest)}
	case r.Type == "date":
		return "date", []string{or(r.Min, "1"), or(r.Max, lastDay)}
	}
	return "none", nil
}

func attributeText(text string) []byte {
	return bytes.ReplaceAll(xlsx.AppendText(nil, []byte(text)), []byte(`"`), []byte("&quot;"))
}
