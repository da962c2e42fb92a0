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

// sheetWriter writes one worksheet: a note if there is one, the header, the rows.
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
	headings := [][][]byte{columnNames(s.columns)}
	if s.note != "" {
		headings = [][][]byte{{[]byte(s.note)}, headings[0]}
	}
	fmt.Fprintf(s.out, `%s<worksheet xmlns="%s"><sheetViews><sheetView workbookViewId="0">`+
		`<pane ySplit="%d" topLeftCell="A%d" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`,
		xmlDeclaration, spreadsheetNamespace, len(headings), len(headings)+1)
	if len(s.widths) > 0 {
		const margin = 4
		s.out.WriteString("<cols>")
		for i, width := range s.widths {
			fmt.Fprintf(s.out, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width+margin)
		}
		s.out.WriteString("</cols>")
	}
	s.out.WriteString("<sheetData>")
	for _, heading := range headings {
		s.out.Write(s.appendRow(nil, heading, styleHeading))
	}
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
		if textStyle == styleText && s.numbers[i] {
			if decimals, ok := fitsNumberCell(value); ok {
				dst = strconv.AppendInt(dst, int64(styleNumber+decimals), 10)
				dst = append(dst, `"><v>`...)
				dst = append(dst, value...)
				dst = append(dst, `</v></c>`...)
				continue
			}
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

func (s *sheetWriter) endSet() error {
	if err := s.release(); err != nil {
		return err
	}
	s.out.WriteString("</sheetData></worksheet>")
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
