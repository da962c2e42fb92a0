package xmltoken

import (
	"bufio"
	"encoding/xml"
	"io"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// Writer copies a document token by token, as UTF-8, so that a caller can change some of it on the way.
// Comments and processing instructions are left out. It keeps its first error for [Writer.Flush].
type Writer struct {
	out *bufio.Writer
	// names holds those of the open elements end to end, and each begins at its starts.
	names  []byte
	starts []int
	// inTag is set while the last start tag can still take attributes.
	inTag bool
}

// NewWriter starts a document.
func NewWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, chars.BufferBytes)
	out.WriteString(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n")
	return &Writer{out: out}
}

// Copy writes the token that from has just read.
func (w *Writer) Copy(from *Reader, kind Kind) {
	switch {
	case kind == Start:
		w.CopyStart(from)
	case kind == End:
		w.End()
	case kind == Text && len(w.starts) > 0:
		w.closeTag()
		w.escape(from.text, false)
	}
}

// CopyStart writes the start tag that from has just read, without the named attributes.
func (w *Writer) CopyStart(from *Reader, without ...string) {
	w.Start(from.qualified)
	for _, attribute := range from.Attributes {
		if len(attribute.Prefix) == 0 && slices.Contains(without, string(attribute.Name)) {
			continue
		}
		w.out.WriteByte(' ')
		if len(attribute.Prefix) > 0 {
			w.out.Write(attribute.Prefix)
			w.out.WriteByte(':')
		}
		w.out.Write(attribute.Name)
		w.attributeValue(attribute.Value)
	}
}

// Start begins an element, whose name includes any prefix.
func (w *Writer) Start(name []byte) {
	w.closeTag()
	w.starts = append(w.starts, len(w.names))
	w.names = append(w.names, name...)
	w.out.WriteByte('<')
	w.out.Write(name)
	w.inTag = true
}

// Attribute adds to the element just started.
func (w *Writer) Attribute(name string, value []byte) {
	w.out.WriteByte(' ')
	w.out.WriteString(name)
	w.attributeValue(value)
}

func (w *Writer) attributeValue(value []byte) {
	w.out.WriteString(`="`)
	w.escape(value, true)
	w.out.WriteByte('"')
}

// Raw writes content that is XML already.
func (w *Writer) Raw(content []byte) {
	w.closeTag()
	w.out.Write(content)
}

// End closes the innermost element.
func (w *Writer) End() {
	last := len(w.starts) - 1
	start := w.starts[last]
	if w.inTag {
		w.out.WriteString("/>")
	} else {
		w.out.WriteString("</")
		w.out.Write(w.names[start:])
		w.out.WriteByte('>')
	}
	w.inTag = false
	w.names, w.starts = w.names[:start], w.starts[:last]
}

// Flush ends the writing.
func (w *Writer) Flush() error { return w.out.Flush() }

func (w *Writer) closeTag() {
	if w.inTag {
		w.out.WriteByte('>')
		w.inTag = false
	}
}

func (w *Writer) escape(text []byte, inAttribute bool) {
	// A line end or a tab in an attribute would be read back as a space.
	needsEscape := func(c byte) bool {
		return c == '<' || c == '&' || c == '>' || c == '\r' || inAttribute && (c == '"' || c < ' ')
	}
	if !slices.ContainsFunc(text, needsEscape) {
		w.out.Write(text)
		return
	}
	_ = xml.EscapeText(w.out, text) // Flush reports a failed write.
}
