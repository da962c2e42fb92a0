package tabular

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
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
	fields  []pgvalue.Field
	// positions is empty if each line must show what it was padded in.
	positions Positions
	// earlier counts the records so far, and widths has their lengths.
	earlier int
	widths  lineWidths
}

// A fixedShape is the fields that one type of record adds, and their columns.
type fixedShape struct {
	RecordType
	columns []int
	// plain has the lengths of its first lines that are all ASCII.
	plain lineWidths
}

func openFixedWidth(lines *lineReader, layout *Layout) table {
	positions := layout.positionsIn(lines.encoding)
	records := &fixedLines{lines: lines, length: layout.RecordLength, positions: positions}
	if layout.RecordLength > 0 {
		// Blocks all have one length, so only the whole file's length can show a wrong unit.
		positions = cmp.Or(positions, InCharacters)
	}
	return fixedTable(records, layout, positions)
}

// positionsIn is the unit in the text once it is UTF-8. Each byte of a single-byte encoding has become a character.
func (l *Layout) positionsIn(encoding string) Positions {
	if chars.WidthOf(encoding) != chars.UTF8Width {
		return InCharacters
	}
	return l.Positions
}

func fixedTable(lines source, layout *Layout, positions Positions) table {
	columns := layout.Columns()
	shapeOf := func(kind RecordType) *fixedShape {
		shape := &fixedShape{RecordType: kind}
		for _, field := range kind.Fields {
			shape.columns = append(shape.columns, slices.Index(columns, field.Name))
		}
		return shape
	}
	f := &fixedRecords{lines: lines, layout: layout, common: *shapeOf(RecordType{Fields: layout.Fields}),
		byCode: map[string]*fixedShape{}, fields: make([]pgvalue.Field, len(columns)), positions: positions}
	for _, kind := range layout.Types {
		shape := shapeOf(kind)
		for _, code := range kind.Codes {
			f.byCode[code] = shape
		}
	}
	if positions == "" {
		f.learnWidths()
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
	if f.positions != InBytes && !chars.IsASCII(record.raw) {
		for offset := range string(record.raw) {
			f.offsets = append(f.offsets, offset)
		}
		f.offsets = append(f.offsets, len(record.raw))
	}
	clear(f.fields)
	record.Fields = f.fields
	f.cut(record.raw, &f.common)
	sound := record.Problem == ""
	var shape *fixedShape
	if sound && len(f.byCode) > 0 {
		shape = f.cutByType(record)
	}
	length := len(record.raw)
	switch {
	case len(f.offsets) == 0:
	case sound && f.positions == "" && f.mayCountBytes(record, shape):
		record.Problem, record.Skip = unclearPositions, false
	default:
		length = len(f.offsets) - 1
	}
	return record, f.checkWhole(record, length)
}

// checkWhole refuses a file that was cut within its last line. Such a line has no line end, and is the shortest.
// If the other lines vary in length, it must also stop inside a field.
func (f *fixedRecords) checkWhole(record *Record, length int) error {
	if record.Skip {
		return nil
	}
	shortest := record.unterminated && f.earlier > 1 && length < f.widths.shortest
	if shortest && (f.widths.shortest == f.widths.longest || f.stopsInField(record, length)) {
		return badinput.Filef(record.Line, "%w: its last line has no line end, and %d characters where the others have at least %d",
			badinput.ErrCutOff, length, f.widths.shortest)
	}
	f.earlier++
	f.widths.add(length)
	return nil
}

func (f *fixedRecords) stopsInField(record *Record, length int) bool {
	return slices.ContainsFunc(f.layout.fieldsOf(record), func(field LayoutField) bool {
		return field.Start <= length && length < field.Start+field.Length-1
	})
}

// cutByType returns nil for a record of no known type.
func (f *fixedRecords) cutByType(record *Record) *fixedShape {
	chooser := f.layout.typeField()
	shape := f.byCode[string(f.fields[chooser].Text)]
	if shape == nil {
		position := f.layout.Fields[chooser].position()
		record.Problem = fmt.Sprintf("%s (%s) is not the code of a record type", position, f.layout.TypeField)
		return nil
	}
	record.Type, record.Skip = shape.Name, shape.Skip
	f.cut(record.raw, shape)
	return shape
}

func (f *fixedRecords) cut(line []byte, shape *fixedShape) {
	for i, field := range shape.Fields {
		start, end := min(field.Start-1, len(line)), min(field.Start-1+field.Length, len(line))
		if last := len(f.offsets) - 1; last >= 0 {
			start, end = f.offsets[min(start, last)], f.offsets[min(end, last)]
		}
		f.fields[shape.columns[i]].Text = pgvalue.BareText(line[start:end:end], false)
	}
}
