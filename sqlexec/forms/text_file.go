package forms

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// A textFiller makes the lines of a text file. It goes through the result once to check them and again to write
// them, and so holds only one line at a time.
type textFiller struct {
	*filling
	file    *textFile
	records []boundRecord
}

// A boundRecord is a [record] whose fields have been found in the result.
type boundRecord struct {
	// set is -1 for a record that is written once.
	set    int
	fields []boundField
}

type boundField struct {
	*field
	heading string
	// column is where its value is in a row. Without one, the value is constant.
	column   *resultColumn
	constant figure
}

func (f *filling) fillTextFile(ctx context.Context, d *definition) ([]File, error) {
	filler := &textFiller{filling: f, file: d.File}
	for i, r := range d.File.Records {
		filler.bind(i+1, r)
	}
	totals := filler.bindTotals(d.Transmittal)
	if len(f.problems.listed) > 0 {
		return nil, nil
	}
	if err := filler.addUp(ctx, totals); err != nil {
		return nil, err
	}
	check := &lineWriter{textFiller: filler, onFault: f.problems.add, onLine: filler.preview}
	if err := check.writeAll(ctx, io.Discard); err != nil {
		return nil, err
	}
	f.report.LineCount = check.lines
	files := []File{{Role: Main, Name: d.fileName(), ContentType: d.File.contentType(), Write: filler.write}}
	if len(totals) > 0 {
		files = append(files, transmittalOf(f.report.Transmittal, d.fileName()))
	}
	return files, nil
}

func (f *textFile) contentType() string {
	switch {
	case chars.WidthOf(f.Encoding) != chars.UTF8Width:
		return "application/octet-stream"
	case f.Delimiter == ",":
		return tabular.CSV.ContentType()
	}
	return tabular.FixedWidth.ContentType()
}

func (t *textFiller) bind(number int, r *record) {
	bound := boundRecord{set: -1}
	if r.Set != "" {
		var found bool
		bound.set, found = t.findSet(placef("record %d", number), r.Set)
		if !found {
			return
		}
	}
	fields := r.Fields
	if len(fields) == 0 {
		for _, column := range t.result.Sets[bound.set].Columns {
			fields = append(fields, &field{source: source{Column: column.Name}})
		}
	}
	for i, f := range fields {
		where := placef("record %d at %s", number, t.fieldPlace(f, i))
		bound.fields = append(bound.fields, t.bindField(where, bound.set, f))
	}
	t.records = append(t.records, bound)
}

func (t *textFiller) bindField(where place, set int, f *field) boundField {
	bound := boundField{field: f, heading: cmp.Or(f.Name, f.Column, f.Param, f.Total)}
	found := true
	switch {
	case f.Total != "":
		bound.constant.kind = numberFigure
	case f.Column != "":
		bound.column = new(resultColumn)
		*bound.column, found = t.findColumn(where, set, f.Column)
		bound.constant.kind = bound.column.kind
	default:
		bound.constant, found = t.constant(where, f.source)
	}
	if reason := f.mismatch(bound.constant.kind); found && reason != "" {
		t.problems.add(where, reason)
	}
	return bound
}

func (t *textFiller) fieldPlace(f *field, index int) string {
	where := fmt.Sprintf("field %d", index+1)
	if t.file.fixed() {
		where = f.position()
	}
	if f.Column != "" {
		where += fmt.Sprintf(" (%.63s)", f.Column)
	}
	return where
}

func (t *textFiller) preview(line []byte) {
	const longestLine = 2000
	if len(t.report.Lines) < previewRows {
		t.report.Lines = append(t.report.Lines, fmt.Sprintf("%.*s", longestLine, line))
	}
}

func (t *textFiller) write(ctx context.Context, w io.Writer) error {
	var fault error
	out := &lineWriter{textFiller: t, onLine: func([]byte) {}}
	// The pages have been checked once, and their digests keep them from changing.
	out.onFault = func(where place, reason string) { fault = cmp.Or(fault, errors.New(where.String()+": "+reason)) }
	if err := out.writeAll(ctx, w); err != nil {
		return err
	}
	return fault
}

// A lineWriter is one pass over a text file's lines.
type lineWriter struct {
	*textFiller
	onFault func(where place, reason string)
	onLine  func(line []byte)

	out *bufio.Writer
	// encoder is nil for UTF-8.
	encoder    *encoding.Encoder
	lines      int64
	line, text []byte
}

func (w *lineWriter) writeAll(ctx context.Context, to io.Writer) error {
	w.out = bufio.NewWriterSize(to, chars.BufferBytes)
	if chars.WidthOf(w.file.Encoding) != chars.UTF8Width {
		w.encoder, _ = chars.EncoderFor(w.file.Encoding) // The definition has been checked.
	}
	needsHeader := !w.file.fixed() && (w.file.Header == nil || *w.file.Header)
	for _, r := range w.records {
		if r.set < 0 {
			if err := w.writeRecord(r, nil); err != nil {
				return err
			}
			continue
		}
		if needsHeader {
			needsHeader = false
			if err := w.writeRecord(headerOf(r), nil); err != nil {
				return err
			}
		}
		if err := w.rows(ctx, r.set, func(row [][]byte) error { return w.writeRecord(r, row) }); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

func headerOf(r boundRecord) boundRecord {
	header := boundRecord{set: -1}
	for _, f := range r.fields {
		header.fields = append(header.fields, boundField{field: new(field), constant: figure{text: []byte(f.heading)}})
	}
	return header
}

func (w *lineWriter) writeRecord(r boundRecord, row [][]byte) error {
	w.lines++
	w.line = w.line[:0]
	nextPosition := 1
	for i, f := range r.fields {
		if w.file.fixed() {
			w.line = appendRepeated(w.line, ' ', f.Start-nextPosition)
			nextPosition = f.Start + f.Length
		} else if i > 0 {
			w.line = append(w.line, w.file.Delimiter...)
		}
		value := f.constant
		if f.column != nil {
			value = f.column.of(row)
		}
		if err := w.appendField(f.field, value); err != nil {
			w.onFault(placef("line %d at %s", w.lines, w.fieldPlace(f.field, i)), err.Error())
			w.line = appendRepeated(w.line, '#', f.Length)
		}
	}
	w.line = appendRepeated(w.line, ' ', w.file.Length+1-nextPosition)
	w.onLine(w.line)
	return w.endLine()
}

func (w *lineWriter) appendField(f *field, value figure) error {
	text, err := f.spell(w.text[:0], value)
	if err != nil {
		return err
	}
	w.text = text
	if f.Required && len(bytes.TrimSpace(text)) == 0 {
		return errors.New("is required, and has no value")
	}
	if w.encoder != nil && !chars.IsASCII(text) {
		if _, err := w.encoder.Bytes(text); err != nil {
			return fmt.Errorf("the text has a character that %s lacks", w.file.Encoding)
		}
	}
	isNumber := value.kind.isNumber() && f.Translate == nil
	var line []byte
	if w.file.fixed() {
		line, err = f.appendPadded(w.line, text, isNumber, w.file.Encoding == "")
	} else {
		line, err = w.file.appendDelimited(w.line, text, !isNumber)
	}
	if err == nil {
		w.line = line
	}
	return err
}

func (w *lineWriter) endLine() (err error) {
	w.line = append(w.line, lineEnds[w.file.LineEnd]...)
	encoded := w.line
	if w.encoder != nil {
		encoded, err = w.encoder.Bytes(w.line)
	}
	if err != nil {
		return fmt.Errorf("line %d cannot be written in %s: %w", w.lines, w.file.Encoding, err)
	}
	_, err = w.out.Write(encoded)
	return err
}
