package tabular

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
)

// What a spreadsheet can hold.
const (
	maxSheetRows    = 1 << 20
	maxSheetColumns = 1 << 14
	// maxCellChars is in UTF-16 code units.
	maxCellChars = 32767
	// maxCellDigits is one short of the 15 that spreadsheets keep, because
	// LibreOffice shows 9999999999999.99 as 10000000000000.00.
	maxCellDigits   = 14
	maxCellDecimals = 20
)

// ErrTooLargeForXLSX reports rows that a spreadsheet could only hold in part.
var ErrTooLargeForXLSX = errors.New("too large for xlsx (use csv)")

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
	s := &sheetWriter{out: bufio.NewWriterSize(part, writeBufferBytes), columns: columns, numbers: numberColumns(columns), note: note}
	for i := range max(1, len(columns)) {
		s.letters = append(s.letters, columnLetters(i))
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
	if s.rows == maxSheetRows {
		return fmt.Errorf("%w: a sheet holds %d rows", ErrTooLargeForXLSX, maxSheetRows)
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
	dst = append(append(append(dst, `<row r="`...), number...), `">`...)
	for i, value := range values {
		if value == nil {
			continue
		}
		dst = append(append(append(append(dst, `<c r="`...), s.letters[i]...), number...), `" s="`...)
		if textStyle == styleText && s.numbers[i] {
			if decimals, ok := fitsNumberCell(value); ok {
				dst = strconv.AppendInt(dst, int64(styleNumber+decimals), 10)
				dst = append(append(append(dst, `"><v>`...), value...), `</v></c>`...)
				continue
			}
		}
		dst = append(strconv.AppendInt(dst, int64(textStyle), 10), `" t="inlineStr"><is>`...)
		if countPlainInCell(value) == len(value) {
			dst = append(append(dst, `<t>`...), value...)
		} else {
			dst = appendCellText(append(dst, `<t xml:space="preserve">`...), value)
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
	if !isDigits(whole) || hasPoint && !isDigits(fraction) || len(whole) > 1 && whole[0] == '0' {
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

// cellEscapeStart matches what would be read as the _xHHHH_ escape, whether its
// closing underscore is in the text or comes from escaping the next character.
var cellEscapeStart = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}`)

var escapedInCell = [256]bool{'&': true, '<': true, '>': true, '_': true}

// countPlainInCell measures the start of text that has no space and needs no escape.
func countPlainInCell(text []byte) int {
	count := 0
	for count < len(text) && isVisibleASCII(text[count]) && !escapedInCell[text[count]] {
		count++
	}
	return count
}

// appendCellText escapes text for XML, writing the characters that XML cannot
// carry as _xHHHH_.
func appendCellText(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch plain := countPlainInCell(text); {
		case plain > 0:
			dst, size = append(dst, text[:plain]...), plain
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, r == '_' && cellEscapeStart.Match(text):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

// columnLetters names a sheet's column, counting from 0: A, B, … AA.
func columnLetters(column int) string {
	const alphabet = 26
	letter := string(rune('A' + column%alphabet))
	if column < alphabet {
		return letter
	}
	return columnLetters(column/alphabet-1) + letter
}

// checkFitsSheet reads a set once, so that it can be refused before any output.
func checkFitsSheet(ctx context.Context, result *messages.Result, set int) error {
	described := result.Sets[set]
	room := int64(maxSheetRows - 1)
	if result.Partial() {
		room--
	}
	if described.Rows > room {
		return fmt.Errorf("%w: it has %d rows, and a sheet has room for %d", ErrTooLargeForXLSX, described.Rows, room)
	}
	if err := checkHeaderFits(described.Columns); err != nil {
		return err
	}
	return result.Rows(ctx, set, func(values [][]byte) error { return checkCellsFit(described.Columns, values) })
}

func checkHeaderFits(columns []messages.Column) error {
	if len(columns) > maxSheetColumns {
		return fmt.Errorf("%w: a sheet holds %d columns", ErrTooLargeForXLSX, maxSheetColumns)
	}
	return checkCellsFit(columns, columnNames(columns))
}

func checkCellsFit(columns []messages.Column, values [][]byte) error {
	for i, value := range values {
		if len(value) > maxCellChars && len(utf16.Encode(bytes.Runes(value))) > maxCellChars {
			return fmt.Errorf("%w: a value of column %.63q is longer than a cell's %d characters", ErrTooLargeForXLSX, columns[i].Name, maxCellChars)
		}
	}
	return nil
}
