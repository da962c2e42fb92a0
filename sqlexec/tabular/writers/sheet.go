package writers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// sheetWriter writes one worksheet: the header, and then the rows. A note takes no cell, where a program would read it as
// data. It pops up on the first cell, which is selected when the sheet opens, heads each printed page, and colours the tab.
type sheetWriter struct {
	out *bufio.Writer
	*measurer
	columns []messages.Column
	letters []string
	numbers []bool
	note    string
	rows    int64
}

func newSheetWriter(part io.Writer, columns []messages.Column, note string) (*sheetWriter, error) {
	if err := checkHeaderFits(columns); err != nil {
		return nil, err
	}
	s := &sheetWriter{out: bufio.NewWriterSize(part, chars.BufferBytes), columns: columns, numbers: numberColumns(columns), note: note}
	for i := range max(1, len(columns)) {
		s.letters = append(s.letters, xlsx.ColumnLetters(i))
	}
	s.measurer = newMeasurer(columns, s.writeHeader, s.writeRow)
	return s, nil
}

func (s *sheetWriter) writeHeader() {
	fmt.Fprintf(s.out, `%s<worksheet xmlns="%s">`, xmlDeclaration, spreadsheetNamespace)
	if s.note != "" {
		s.out.WriteString(`<sheetPr><tabColor rgb="FFC00000"/></sheetPr>`)
	}
	s.out.WriteString(`<sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`)
	if len(s.widths) > 0 {
		const margin = 4
		s.out.WriteString("<cols>")
		for i, width := range s.widths {
			// What is typed into a blank cell of a text column stays text.
			style := 0
			if s.columns[i].Type == "text" {
				style = styleText
			}
			fmt.Fprintf(s.out, `<col min="%d" max="%[1]d" width="%d" style="%d" customWidth="1"/>`, i+1, width+margin, style)
		}
		s.out.WriteString("</cols>")
	}
	s.out.WriteString("<sheetData>")
	s.out.Write(s.appendRow(nil, columnNames(s.columns), styleHeading))
}

func (s *sheetWriter) writeRow(values [][]byte) error {
	if s.rows == xlsx.MaxRows {
		return fmt.Errorf("%w: a sheet holds %d rows", ErrTooLargeForXLSX, xlsx.MaxRows)
	}
	if err := checkCellsFit(s.columns, values); err != nil {
		return err
	}
	_, err := s.out.Write(s.appendRow(s.out.AvailableBuffer(), values, styleText))
	return err
}

func (s *sheetWriter) appendRow(dst []byte, values [][]byte, textStyle int) []byte {
	s.rows++
	number := strconv.FormatInt(s.rows, 10)
	dst = append(dst, `<row r="`...)
	dst = append(dst, number...)
	dst = append(dst, `">`...)
	for i, value := range values {
		if value == nil {
			continue
		}
		dst = append(dst, `<c r="`...)
		dst = append(dst, s.letters[i]...)
		dst = append(dst, number...)
		dst = append(dst, `" s="`...)
		if number, style, ok := s.numberCell(i, value); ok && textStyle == styleText {
			dst = strconv.AppendInt(dst, int64(style), 10)
			dst = append(dst, `"><v>`...)
			dst = append(dst, number...)
			dst = append(dst, `</v></c>`...)
			continue
		}
		dst = append(strconv.AppendInt(dst, int64(textStyle), 10), `" t="inlineStr"><is>`...)
		if xlsx.CountPlain(value) == len(value) {
			dst = append(append(dst, `<t>`...), value...)
		} else {
			dst = xlsx.AppendText(append(dst, `<t xml:space="preserve">`...), value)
		}
		dst = append(dst, `</t></is></c>`...)
	}
	return append(dst, `</row>`...)
}

// numberCell reports false for a value that is written as text.
func (s *sheetWriter) numberCell(column int, value []byte) (number []byte, style int, ok bool) {
	if !s.numbers[column] {
		return dateCell(s.columns[column], value)
	}
	decimals, ok := fitsNumberCell(value)
	return value, styleNumber + decimals, ok
}

func (s *sheetWriter) endSet() error {
	if err := s.release(); err != nil {
		return err
	}
	s.out.WriteString("</sheetData>")
	if s.note != "" {
		fmt.Fprintf(s.out, `<dataValidations count="1"><dataValidation showInputMessage="1" prompt="%s" sqref="A1:A2"/></dataValidations>`+
			`<headerFooter><oddHeader>%[1]s</oddHeader></headerFooter>`, attributeText(s.note))
	}
	s.out.WriteString("</worksheet>")
	return s.out.Flush()
}

// fitsNumberCell reports whether a spreadsheet would show this number exactly
// as it is written.
func fitsNumberCell(number []byte) (decimals int, ok bool) {
	unsigned, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, hasPoint := bytes.Cut(unsigned, []byte("."))
	if !chars.IsDigits(whole) || hasPoint && !chars.IsDigits(fraction) || len(whole) > 1 && whole[0] == '0' {
		return 0, false
	}
	significant := bytes.TrimRight(fraction, "0")
	digits := len(whole) + len(significant)
	if whole[0] == '0' {
		digits = len(bytes.TrimLeft(significant, "0"))
	}
	negativeZero := negative && digits == 0
	return len(fraction), digits <= maxCellDigits && len(fraction) <= maxCellDecimals && !negativeZero
}
