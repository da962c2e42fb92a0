package writers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tempfile"
)

const (
	// rowGroupBytes is how much text goes into one row group.
	rowGroupBytes = 16 << 20
	// batchValues are given to the library at a time, and columnsAtOnce are converted side by side.
	batchValues   = 1024
	columnsAtOnce = 4
	// metadataPrefix starts the key of each fact in the file's metadata.
	metadataPrefix = "datacall."
)

// ErrUnfitForParquet reports rows that are not one table of named columns.
var ErrUnfitForParquet = errors.New("cannot be written as Parquet")

// parquetWriter is given whole columns, so it has no type for a row.
type parquetWriter = parquet.GenericWriter[struct{}]

// parquetEncoder writes one set. A column's type depends on all its values, since Postgres's numeric has no fixed
// scale. So the rows wait in a temporary file, column by column, and nothing is written until the last has come.
type parquetEncoder struct {
	out     *bufio.Writer
	preface preface
	columns []*parquetColumn

	// open has each column's values in the row group that is being filled.
	open      [][]byte
	openBytes int
	// groups has each column's place in the file, for the row groups before that one.
	groups [][]*io.SectionReader
	file   tempfile.File
	end    int64
}

func (e *parquetEncoder) beginSet(set setHeading) error {
	if len(set.columns) == 0 {
		return fmt.Errorf("rows with no column %w", ErrUnfitForParquet)
	}
	seen := map[string]bool{}
	for _, column := range set.columns {
		if seen[column.Name] {
			return fmt.Errorf("two columns named %q %w: use csv or json", column.Name, ErrUnfitForParquet)
		}
		seen[column.Name] = true
		e.columns = append(e.columns, newParquetColumn(column))
	}
	e.open = make([][]byte, len(e.columns))
	return nil
}

func (e *parquetEncoder) row(values [][]byte) error {
	for i, value := range values {
		e.columns[i].see(value)
		e.open[i] = messages.AppendValue(e.open[i], value)
		e.openBytes += len(value) + 1
	}
	if e.openBytes < rowGroupBytes {
		return nil
	}
	return e.setGroupAside()
}

func (e *parquetEncoder) setGroupAside() (err error) {
	if e.file.File == nil {
		e.file, err = tempfile.New()
		if err != nil {
			return err
		}
	}
	var group []*io.SectionReader
	for i, values := range e.open {
		if _, err := e.file.Write(values); err != nil {
			return err
		}
		group = append(group, io.NewSectionReader(e.file, e.end, int64(len(values))))
		e.end += int64(len(values))
		e.open[i] = values[:0]
	}
	e.groups = append(e.groups, group)
	e.openBytes = 0
	return nil
}

func (e *parquetEncoder) endSet() error { return nil }

func (e *parquetEncoder) finish() error {
	if len(e.groups) > 0 {
		defer e.file.Close()
		if err := e.setGroupAside(); err != nil {
			return err
		}
	}
	out := e.newWriter()
	if len(e.groups) == 0 {
		if err := e.writeGroup(out); err != nil {
			return err
		}
	}
	for _, group := range e.groups {
		for i, section := range group {
			e.open[i] = slices.Grow(e.open[i][:0], int(section.Size()))[:section.Size()]
			if _, err := io.ReadFull(section, e.open[i]); err != nil {
				return err
			}
		}
		if err := e.writeGroup(out); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	return e.out.Flush()
}

func (e *parquetEncoder) newWriter() *parquetWriter {
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range e.columns {
		node := parquet.Optional(column.settle())
		root.Group[column.Name] = node
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	// Every reader takes these: the first version of data pages, plain values and Snappy.
	out := parquet.NewGenericWriter[struct{}](e.out, parquet.NewSchema("result", root),
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain), parquet.Compression(&parquet.Snappy))
	for _, fact := range slices.Concat(e.preface.about, omissionFacts(e.preface.omissions), e.preface.metadata) {
		out.SetKeyValueMetadata(metadataPrefix+fact.name, fact.text)
	}
	return out
}

// writeGroup writes the open values as a row group.
func (e *parquetEncoder) writeGroup(out *parquetWriter) error {
	var converting errgroup.Group
	converting.SetLimit(columnsAtOnce)
	for i, writer := range out.ColumnWriters() {
		converting.Go(func() error { return e.columns[i].write(writer, i, e.open[i]) })
	}
	if err := converting.Wait(); err != nil {
		return err
	}
	return out.Flush()
}

// orderedGroup keeps the columns in their order, where a [parquet.Group] sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }
