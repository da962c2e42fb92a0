package tabular

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// fixedRecords cuts lines into fields by position. Padding is dropped, and a
// field that is blank or past the end of a short line is null.
type fixedRecords struct {
	// lines yields records that have only their raw line.
	lines  source
	layout *Layout
	common fixedShape
	byCode map[string]*fixedShape
	// offsets has the byte offset of each character of a line that is not ASCII.
	offsets []int
	fields  []Field
	// earlier counts the records so far, whose lengths run from shortest to longest.
	earlier, shortest, longest int
}

// A fixedShape is the fields that one type of record adds, and their columns.
type fixedShape struct {
	RecordType
	columns []int
}

func openFixedWidth(lines *lineReader, layout *Layout) table {
	return fixedTable(&fixedLines{lines: lines, length: layout.RecordLength}, layout)
}

func fixedTable(lines source, layout *Layout) table {
	columns := layout.Columns()
	shapeOf := func(kind RecordType) *fixedShape {
		shape := &fixedShape{RecordType: kind}
		for _, field := range kind.Fields {
			shape.columns = append(shape.columns, slices.Index(columns, field.Name))
		}
		return shape
	}
	f := &fixedRecords{lines: lines, layout: layout, common: *shapeOf(RecordType{Fields: layout.Fields}),
		byCode: map[string]*fixedShape{}, fields: make([]Field, len(columns))}
	for _, kind := range layout.Types {
		shape := shapeOf(kind)
		for _, code := range kind.Codes {
			f.byCode[code] = shape
		}
	}
	place := func(record *Record, column int) string { return layout.place(record, columns[column]) }
	return table{columns: columns, records: f, place: place, wholeLines: true}
}

func (l *Layout) fieldsOf(record *Record) []LayoutField {
	fields := l.Fields
	for _, kind := range l.Types {
		if kind.Name == record.Type {
			fields = slices.Concat(fields, kind.Fields)
		}
	}
	return fields
}

func (l *Layout) place(record *Record, name string) string {
	for _, field := range l.fieldsOf(record) {
		if field.Name == name {
			return fmt.Sprintf("line %d, %s", record.Line, field.position())
		}
	}
	return fmt.Sprintf("line %d", record.Line)
}

func (f *fixedRecords) next() (*Record, error) {
	record, err := f.lines.next()
	if err != nil {
		return nil, err
	}
	f.offsets = f.offsets[:0]
	if !isASCII(record.raw) {
		for offset := range string(record.raw) {
			f.offsets = append(f.offsets, offset)
		}
		f.offsets = append(f.offsets, len(record.raw))
	}
	clear(f.fields)
	record.Fields = f.fields
	f.cut(record.raw, &f.common)
	if len(f.byCode) > 0 && record.Problem == "" {
		f.cutByType(record)
	}
	return record, f.checkWhole(record)
}

// checkWhole finds a cut in a last line that has no line end and is the shortest.
// Where lengths vary, that takes more evidence: the line must stop inside a field.
func (f *fixedRecords) checkWhole(record *Record) error {
	length := len(record.raw)
	if len(f.offsets) > 0 {
		length = len(f.offsets) - 1
	}
	switch {
	case record.Skip:
	case record.unterminated && f.earlier > 1 && length < f.shortest && (f.shortest == f.longest || f.stopsInField(record, length)):
		return badFile(record.Line, "%w: its last line has no line end, and %d characters where the others have at least %d", ErrCutOff, length, f.shortest)
	default:
		f.earlier, f.shortest, f.longest = f.earlier+1, min(cmp.Or(f.shortest, length), length), max(f.longest, length)
	}
	return nil
}

func (f *fixedRecords) stopsInField(record *Record, length int) bool {
	return slices.ContainsFunc(f.layout.fieldsOf(record), func(field LayoutField) bool { return field.Start <= length && length < field.Start+field.Length-1 })
}

func (f *fixedRecords) cutByType(record *Record) {
	chooser := f.layout.typeField()
	if shape := f.byCode[string(f.fields[chooser].Text)]; shape != nil {
		record.Type, record.Skip = shape.Name, shape.Skip
		f.cut(record.raw, shape)
	} else {
		record.Problem = fmt.Sprintf("%s (%s) is not the code of a record type", f.layout.Fields[chooser].position(), f.layout.TypeField)
	}
}

func (f *fixedRecords) cut(line []byte, shape *fixedShape) {
	for i, field := range shape.Fields {
		start, end := min(field.Start-1, len(line)), min(field.Start-1+field.Length, len(line))
		if last := len(f.offsets) - 1; last >= 0 {
			start, end = f.offsets[min(start, last)], f.offsets[min(end, last)]
		}
		f.fields[shape.columns[i]].Text = bareText(line[start:end:end], false)
	}
}

// fixedLines yields the lines that are not blank, or blocks of length characters.
type fixedLines struct {
	lines  *lineReader
	length int
	record Record
}

// fixedPadding includes the end-of-file mark of DOS.
const fixedPadding = " \t\r\n\x1a"

func (f *fixedLines) next() (*Record, error) {
	for {
		line, terminated, err := f.nextLine()
		if err != nil {
			return nil, err
		}
		if len(line) == 0 || !isVisibleASCII(line[0]) && len(bytes.Trim(line, fixedPadding)) == 0 {
			continue
		}
		f.record = Record{Line: f.lines.number, raw: line, unterminated: !terminated}
		f.record.Problem, err = f.lines.checkText(line, false)
		return &f.record, err
	}
}

func (f *fixedLines) nextLine() (line []byte, terminated bool, err error) {
	if f.length > 0 {
		line, err = f.nextBlock()
		return line, true, err
	}
	line, err = f.lines.next()
	line, terminated = cutLineEnd(line)
	return line, terminated, err
}

func (f *fixedLines) nextBlock() ([]byte, error) {
	f.lines.number++
	ahead, err := peek(f.lines.text, f.length*utf8.UTFMax)
	if err != nil {
		return nil, err
	}
	size, characters := 0, 0
	for ; characters < f.length && size < len(ahead); characters++ {
		_, width := utf8.DecodeRune(ahead[size:])
		size += width
	}
	block := ahead[:size]
	switch {
	case characters < f.length && len(bytes.Trim(block, fixedPadding)) == 0:
		return nil, io.EOF
	case bytes.IndexByte(block, f.lines.terminator) >= 0:
		return nil, badFile(f.lines.number, "the file has line ends: remove record_length")
	case characters < f.length:
		return nil, badFile(f.lines.number, "%w, or record_length is wrong: the last record has %d of %d characters", ErrCutOff, characters, f.length)
	}
	_, err = f.lines.text.Discard(size)
	return block, err
}
