package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// rejectColumns start a rejects file, and are ignored in any file that is read.
var rejectColumns = []string{"_line", "_field", "_reason"}

func isRejectColumn(name string) bool { return indexFold(rejectColumns, name) >= 0 }

func indexFold(names []string, wanted string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
}

// namesRejects reports the header of a rejects file, even if its columns were moved or one was deleted. Taken for any
// other file, it could overwrite newer rows or stand for a feed's whole source. One name alone may be another program's.
func namesRejects(header []string) bool {
	found := 0
	for _, name := range rejectColumns {
		if indexFold(header, name) >= 0 {
			found++
		}
	}
	return found >= 2
}

// correctsOf is [Record.Corrects] for a record whose fields have these names.
func correctsOf(names []string, fields []pgvalue.Field) string {
	textOf := func(name string) []byte {
		position := indexFold(names, name)
		if position < 0 || position >= len(fields) {
			return nil
		}
		return fields[position].Text
	}
	return fmt.Sprintf("%s %s", textOf("_line"), textOf("_reason"))
}

// wholeLineColumn holds a fixed-width record in a rejects file.
const wholeLineColumn = "_record"

// RejectsWriter writes rejected records as CSV: _line, _field and _reason, then
// the fields as they were read, or the whole line of a fixed-width file.
type RejectsWriter struct {
	out          *bufio.Writer
	wholeLines   bool
	decimalComma bool
}

// NewRejectsWriter starts a rejects file for this reader's records, spelling
// native numbers so that values reads them back. Call [RejectsWriter.Close].
func (r *Reader) NewRejectsWriter(w io.Writer, values pgvalue.ValueOptions) *RejectsWriter {
	columns := r.columns
	if r.wholeLines {
		columns = []string{wholeLineColumn}
	}
	writer := NewRejectsWriter(w, columns)
	writer.wholeLines, writer.decimalComma = r.wholeLines, values.Decimal == pgvalue.DecimalComma
	return writer
}

// NewRejectsWriter starts a rejects file for records that came from no file.
func NewRejectsWriter(w io.Writer, columns []string) *RejectsWriter {
	header := []byte(strings.Join(rejectColumns, ","))
	for _, name := range columns {
		header = AppendCSVField(append(header, ','), []byte(name))
	}
	out := bufio.NewWriterSize(w, chars.BufferBytes)
	out.Write(append(header, '\n'))
	return &RejectsWriter{out: out}
}

// Write adds a record. The field at fault may be empty.
func (w *RejectsWriter) Write(record *Record, field, reason string) error {
	line := strconv.AppendInt(w.out.AvailableBuffer(), int64(record.Line), 10)
	line = AppendCSVField(append(line, ','), []byte(field))
	line = AppendCSVField(append(line, ','), []byte(reason))
	fields := record.Fields
	if w.wholeLines {
		fields = []pgvalue.Field{{Text: record.raw}}
	}
	for _, field := range fields {
		line = w.appendField(append(line, ','), field)
	}
	_, err := w.out.Write(append(line, '\n'))
	return err
}

var nativeFraction = regexp.MustCompile(`^-?\d+\.\d+([eE][-+]?\d+)?$`)

func (w *RejectsWriter) appendField(dst []byte, field pgvalue.Field) []byte {
	text := field.Text
	if w.decimalComma && field.Kind == pgvalue.Native && nativeFraction.Match(text) {
		text = bytes.Replace(text, []byte("."), []byte(","), 1)
	}
	// Quotes keep an empty string from becoming null, and spaces from being dropped.
	if text != nil && (len(text) == 0 || len(pgvalue.BareText(text, false)) < len(text)) {
		return appendCSVQuoted(dst, text)
	}
	return AppendCSVField(dst, text)
}

// Close flushes the file. The underlying writer stays open.
func (w *RejectsWriter) Close() error { return w.out.Flush() }

// isRejectsFile also knows one that a spreadsheet has saved again, perhaps with lines above its header.
func isRejectsFile(stream *bufio.Reader) bool {
	const headBytes = 4096
	// A read error comes again at the next read.
	head, _ := stream.Peek(headBytes)
	for line := range strings.Lines(string(head)) {
		names := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t", r) })
		for i, name := range names {
			names[i] = strings.Trim(name, "\ufeff\" \r\n")
		}
		if namesRejects(names) {
			return true
		}
	}
	return false
}

// openRejects reads a rejects file, which is UTF-8 CSV whatever the original was.
func openRejects(stream io.Reader, wanted *wanted, original ReadOptions) (table, error) {
	lines, err := openLines(stream, "utf-8")
	if err != nil {
		return table{}, err
	}
	options := ReadOptions{Quotes: DoubleQuotes, KeepSpaces: original.KeepSpaces || original.Layout != nil}
	rows, err := newCSVRows(lines, wanted.withRejectColumns(), options)
	if err != nil {
		return table{}, err
	}
	rows.keepFormulas = true
	grid, err := newRejectsGrid(rows, wanted, original)
	if err != nil {
		return table{}, err
	}
	grid.width = len(grid.heading)
	return rejectsTable(grid, original)
}

func (w *wanted) withRejectColumns() *wanted { return newWanted(slices.Concat(rejectColumns, w.names)) }

func newRejectsGrid(rows source, wanted *wanted, original ReadOptions) (*grid, error) {
	return newGrid(rows, wanted.withRejectColumns(), ReadOptions{Totals: original.Totals})
}

func rejectsTable(grid *grid, original ReadOptions) (table, error) {
	if original.Layout == nil {
		return table{columns: grid.columns, records: grid, corrections: true}, nil
	}
	if !slices.EqualFunc(grid.columns, []string{wholeLineColumn}, strings.EqualFold) {
		return table{}, errors.New("the rejects file is not that of a fixed-width file, which has only _line, _field, _reason and _record")
	}
	fixed := fixedTable(rejectedLines{grid}, original.Layout, original.Layout.positionsIn(original.Encoding))
	fixed.corrections = true
	return fixed, nil
}

// rejectedLines yields the fixed-width lines that a rejects file holds.
type rejectedLines struct{ rows source }

func (r rejectedLines) next() (*Record, error) {
	record, err := r.rows.next()
	if err == nil {
		record.raw = firstText(record.Fields)
	}
	return record, err
}
