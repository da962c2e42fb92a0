package tabular

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// In UTF-8 a character can take several bytes, and programs pad by either. Unless the layout says which,
// a line that the two readings cut differently is read by characters only if its length shows that to be right.

const unclearPositions = "has a character of several bytes, and its length does not show that it was padded in characters: " +
	"set positions in the layout to bytes or characters"

// widthSearchRecords is how many lines show the width of a file's records.
const widthSearchRecords = 1000

// lineWidths are the extremes of the lengths of some lines.
type lineWidths struct{ shortest, longest int }

func (w *lineWidths) add(length int) {
	w.shortest, w.longest = min(cmp.Or(w.shortest, length), length), max(w.longest, length)
}

// learnWidths measures the first lines that are plain ASCII, for each type of record.
func (f *fixedRecords) learnWidths() {
	first := newPreview(f.lines, widthSearchRecords)
	f.lines = first
	for _, record := range first.held {
		if !chars.IsASCII(record.raw) {
			continue
		}
		shape := &f.common
		if len(f.byCode) > 0 {
			shape = f.byCode[string(inBytes(record.raw, f.layout.Fields[f.layout.typeField()]))]
		}
		if shape != nil {
			shape.plain.add(len(record.raw))
		}
	}
}

// inBytes is a field of a line whose positions count bytes.
func inBytes(line []byte, field LayoutField) []byte {
	return pgvalue.BareText(line[min(field.Start-1, len(line)):min(field.Start-1+field.Length, len(line))], false)
}

// mayCountBytes reports whether a line that was just cut by characters may have been padded in bytes: the two
// readings differ, and its length in characters is not that of the other lines. own is nil if it has no type.
func (f *fixedRecords) mayCountBytes(record *Record, own *fixedShape) bool {
	own = cmp.Or(own, &f.common)
	differs, end := false, 0
	for _, shape := range [...]*fixedShape{&f.common, own} {
		for i, field := range shape.Fields {
			// A header or trailer has the common fields in name only.
			if record.Skip && shape != own && field.Name != f.layout.TypeField {
				continue
			}
			other := inBytes(record.raw, field)
			if !utf8.Valid(other) {
				return false
			}
			differs = differs || !bytes.Equal(other, f.fields[shape.columns[i]].Text)
			end = max(end, field.Start-1+field.Length)
		}
	}
	width := own.plain.longest
	if width == 0 || own.plain.shortest < width {
		width = max(width, end)
	}
	return differs && len(f.offsets)-1 != width
}
