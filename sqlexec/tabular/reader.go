package tabular

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

const maxColumns = 2000

var errEmptyFile = errors.New("the file is empty")

// Reader streams the records of one file, in bounded memory.
type Reader struct {
	upload *upload
	table
	matches *matches
	err     error
}

// A table is what each format makes of a file.
type table struct {
	columns []string
	records source
	// place locates a field, where a format can do better than line and name.
	place func(record *Record, column int) string
	// wholeLines marks records that go to a rejects file as lines, not fields.
	wholeLines bool
	// corrections marks a rejects file.
	corrections bool
}

// Open starts reading a file. Its name serves only to tell the format, and may
// be empty. The expected names are those that the caller may ask [Reader.Index]
// for: at least one must be in the header. With none, the header is the first
// row that looks like one.
func Open(file io.Reader, name string, expected []string, options ReadOptions) (*Reader, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	r := &Reader{upload: &upload{file: file}}
	wanted := newWanted(expected)
	var err error
	r.table, err = openTable(r.upload, name, wanted, options)
	if err == nil {
		r.matches, err = wanted.match(r.columns)
	}
	if err != nil {
		r.Close()
		return nil, r.classify(err)
	}
	return r, nil
}

func openTable(upload *upload, name string, wanted *wanted, options ReadOptions) (table, error) {
	content, err := upload.unpack(name, options.Member)
	if err != nil {
		return table{}, err
	}
	if content.workbook != nil {
		return openWorkbook(content.workbook, wanted, options)
	}
	if isRejectsFile(content.stream) {
		return openRejects(content.stream, wanted, options)
	}
	return openText(content.stream, options.formatOf(content.name), wanted, options)
}

func openText(stream *bufio.Reader, format Format, wanted *wanted, options ReadOptions) (table, error) {
	if strings.EqualFold(options.Encoding, chars.UTF8OrEBCDIC) {
		options.Encoding = chars.EitherEncoding(stream)
	}
	if chars.WidthOf(options.Encoding) == chars.UTF8Width {
		if err := chars.CheckMarkless(stream); err != nil {
			return table{}, err
		}
	}
	switch format {
	case XLSX:
		return table{}, errors.New("the file is not an xlsx workbook: if it is text, set format")
	case XML:
		return openXML(stream, wanted, options)
	}
	lines, err := openLines(stream, options.Encoding)
	switch {
	case err != nil:
		return table{}, err
	case format == FixedWidth:
		return openFixedWidth(lines, options.Layout), nil
	case format == JSON, format == JSONLines:
		return openJSON(lines, wanted, options)
	}
	return openCSV(lines, wanted, options)
}

func (o ReadOptions) formatOf(name string) Format {
	switch {
	case o.Format != "":
		return o.Format
	case o.Layout != nil:
		return FixedWidth
	case o.Record != "":
		return XML
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".jsonl", ".ndjson", ".json":
		return JSONLines
	case ".xml":
		return XML
	case ".xlsx":
		return XLSX
	}
	return CSV
}

// Columns are the file's own names for its fields, in order.
func (r *Reader) Columns() []string { return r.columns }

// Index is the place in [Record.Fields] of the column that matches name, whatever
// its case, spacing and punctuation. It is -1 if there is none.
func (r *Reader) Index(name string) int { return r.matches.index(name) }

// Unmatched are the columns that match no expected name.
func (r *Reader) Unmatched() []string { return r.matches.unmatched }

// Next returns the next record, passing over blank ones. It returns io.EOF only
// when the whole file has been read and found complete.
func (r *Reader) Next() (*Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	record, err := r.records.next()
	if err != nil {
		r.err = r.classify(err)
		return nil, r.err
	}
	return record, nil
}

// Place says where a field is, for a person: "line 7, column premium",
// "line 7, position 17-26" or "Sheet1!C7". Only the record's Line and Type are used.
func (r *Reader) Place(record *Record, column int) string {
	if r.place != nil {
		return r.place(record, column)
	}
	return fmt.Sprintf("line %d, column %s", record.Line, r.columns[column])
}

// Close removes temporary files. The underlying reader stays open.
func (r *Reader) Close() error { return r.upload.close() }

// classify tells a fault of the file from one of whatever delivers it.
func (r *Reader) classify(err error) error {
	var (
		ambiguous *badinput.AmbiguousError
		inFile    *badinput.FileError
		onDisk    *fs.PathError
	)
	switch {
	case r.upload.fault != nil:
		return fmt.Errorf("reading the source: %w", r.upload.fault)
	case errors.As(err, &ambiguous), errors.As(err, &inFile), errors.As(err, &onDisk):
		return err
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &badinput.FileError{Err: badinput.ErrCutOff}
	}
	return &badinput.FileError{Err: err}
}

// NewReader reads records that come from no file, such as a query's. next
// returns io.EOF after the last, and its other errors are passed on as they are.
func NewReader(columns, expected []string, next func() (*Record, error)) (*Reader, error) {
	r := &Reader{upload: new(upload), table: table{columns: columns}}
	r.records = sourceFunc(func() (*Record, error) {
		record, err := next()
		if !errors.Is(err, io.EOF) {
			r.upload.fault = err
		}
		return record, err
	})
	var err error
	r.matches, err = newWanted(expected).match(columns)
	return r, err
}

// Corrections reports a rejects file, which holds only some of its source's records.
func (r *Reader) Corrections() bool { return r.corrections }
