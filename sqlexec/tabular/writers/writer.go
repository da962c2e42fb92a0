// Package writers writes rows as a table, CSV, JSON, JSON Lines, xlsx or Parquet. [WriteResult] writes a call's result, and
// [New] starts any other stream of rows. A row is a [][]byte of Postgres's text forms, with nil for null.
package writers

import (
	"bufio"
	"fmt"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// An encoder lays out one format. It writes to a [bufio.Writer], which keeps its
// first error, so only the last write of each step needs checking.
type encoder interface {
	beginSet(set setHeading) error
	row(values [][]byte) error
	endSet() error
	finish() error
}

// preface is what a file says about all of its sets.
type preface struct {
	about     []Fact
	omissions messages.Omissions
	// metadata are the facts that only Parquet has a place for.
	metadata []Fact
}

func newPreface(facts []Fact, omissions messages.Omissions) preface {
	p := preface{omissions: omissions}
	for _, fact := range facts {
		if fact.isMetadata {
			p.metadata = append(p.metadata, fact)
		} else {
			p.about = append(p.about, fact)
		}
	}
	return p
}

type setHeading struct {
	// name may be empty; number counts from 1.
	name    string
	number  int
	columns []messages.Column
}

func newEncoder(w io.Writer, format tabular.Format, about preface) (encoder, error) {
	out := bufio.NewWriterSize(w, chars.BufferBytes)
	switch format {
	case tabular.Table:
		return &tableEncoder{out: out, omissions: about.omissions}, nil
	case tabular.CSV:
		return &csvEncoder{out: out}, nil
	case tabular.JSON:
		return newJSONEncoder(out, about), nil
	case tabular.JSONLines:
		return &jsonLinesEncoder{out: out}, nil
	case tabular.XLSX:
		return newXLSXEncoder(out, about), nil
	case tabular.Parquet:
		return &parquetEncoder{out: out, preface: about}, nil
	default:
		return nil, fmt.Errorf("cannot write the format %q: use table, csv, json, jsonl, xlsx or parquet", format)
	}
}

// Writer streams one set of rows to a file, in bounded memory.
type Writer struct {
	encoder encoder
	columns int
}

// New starts a file with these columns. It is whole only after [Writer.Close].
// The facts go in the formats that have a place for them: JSON, xlsx and Parquet.
func New(w io.Writer, format tabular.Format, columns []messages.Column, about ...Fact) (*Writer, error) {
	encoder, err := newEncoder(w, format, newPreface(about, messages.Omissions{}))
	if err != nil {
		return nil, err
	}
	return startWriter(encoder, columns)
}

func startWriter(encoder encoder, columns []messages.Column) (*Writer, error) {
	if err := encoder.beginSet(setHeading{number: 1, columns: columns}); err != nil {
		return nil, err
	}
	return &Writer{encoder: encoder, columns: len(columns)}, nil
}

// Row writes one value for each column: UTF-8 text, or nil for null. It does
// not hold on to values.
func (w *Writer) Row(values [][]byte) error {
	if len(values) != w.columns {
		return fmt.Errorf("a row has %d values for %d columns", len(values), w.columns)
	}
	return w.encoder.row(values)
}

// Close ends the file and flushes it. The underlying writer stays open.
func (w *Writer) Close() error {
	if err := w.encoder.endSet(); err != nil {
		return err
	}
	return w.encoder.finish()
}

func columnNames(columns []messages.Column) [][]byte {
	names := make([][]byte, len(columns))
	for i, column := range columns {
		names[i] = []byte(column.Name)
	}
	return names
}
