package lines

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// record is one whose origin is sought.
type record struct {
	Origin
	ctid string
	xmin uint32
}

// shape is one way to fingerprint the records, which some writes share.
type shape struct {
	like *write
	// places has those of the writes' columns among the ones that are read, and serial that of their serial column, or -1.
	places []int
	serial int

	fingerprints []uint64
	// first has, by fingerprint, the first record that has it, counted from 1. next has the one after each, or zero.
	first map[uint64]int32
	next  []int32
	// lowest and highest are of the records' serial values.
	lowest, highest int64

	cells  [][]byte
	values []byte
}

func (s *shape) add(row [][]byte) {
	var serial int64
	if s.serial >= 0 {
		serial, _ = strconv.ParseInt(string(row[s.serial]), 10, 64) // A null gives zero, which no write has.
	}
	s.lowest, s.highest = min(s.lowest, serial), max(s.highest, serial)
	s.cells = s.cells[:0]
	for _, place := range s.places {
		s.cells = append(s.cells, row[place])
	}
	s.values = pgcopy.AppendFields(s.values[:0], s.cells)
	s.fingerprints = append(s.fingerprints, fingerprint(s.values[:max(0, len(s.values)-1)], serial))
}

// link chains the records that have one fingerprint, in the order in which they were added.
func (s *shape) link() {
	s.next = make([]int32, len(s.fingerprints))
	for i, sum := range slices.Backward(s.fingerprints) {
		s.next[i] = s.first[sum]
		s.first[sum] = int32(i) + 1
	}
}

// planShapes returns the columns to read. A write with a column that the table has lost gets no shape.
func (m *matcher) planShapes(present []string, records int) (columns []string) {
	place := func(name string) int {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
		return slices.Index(columns, name)
	}
	isLost := func(name string) bool { return !slices.Contains(present, name) }
	for _, w := range m.writes {
		if !w.HasLines || m.shapeOf(w) != nil || slices.ContainsFunc(w.reads(), isLost) {
			continue
		}
		s := &shape{like: w, serial: -1, first: make(map[uint64]int32, records), lowest: math.MaxInt64, highest: math.MinInt64}
		for _, name := range w.Columns {
			s.places = append(s.places, place(name))
		}
		if w.Serial != "" {
			s.serial = place(w.Serial)
		}
		m.shapes = append(m.shapes, s)
	}
	return columns
}

func (m *matcher) shapeOf(w *write) *shape {
	for _, s := range m.shapes {
		if s.like.sameShape(w) {
			return s
		}
	}
	return nil
}

// readRecords reads each record's key and xmin, and fingerprints it in each shape.
func (m *matcher) readRecords(ctx context.Context, table Table, member uint32, ctids []string) error {
	var present []string
	var bounds string
	err := m.conn.QueryRow(ctx, `SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = $1 AND NOT attisdropped),
			coalesce(pg_get_partition_constraintdef($1), 'true')
		FROM set_config('DateStyle', 'ISO', true) AS dates, set_config('TimeZone', 'UTC', true) AS times,
			set_config('extra_float_digits', '1', true) AS floats`, member).Scan(&present, &bounds)
	if err != nil {
		return err
	}
	const ownColumns = 3
	selected := []string{"ctid", "xmin", keySQL(table.Key)}
	for _, name := range m.planShapes(present, len(ctids)) {
		selected = append(selected, sqltext.Name(name))
	}
	// They come in the order of their places. Nothing depends on that but which of some alike records gets which line.
	sql := fmt.Sprintf(`SELECT %s FROM %s AS t WHERE %s AND tableoid = '%d' AND %s`,
		strings.Join(selected, ", "), sqltext.Name(table.Schema, table.Name), sqltext.AtPlaces("ctid", "$1"), member, bounds)
	places := []byte(`{"` + strings.Join(ctids, `","`) + `"}`)
	m.records = make([]record, 0, len(ctids))
	result := m.conn.PgConn().ExecParams(ctx, sql, [][]byte{places}, nil, nil, []int16{pgx.TextFormatCode})
	for result.NextRow() {
		row := result.Values()
		xmin, _ := strconv.ParseUint(string(row[1]), 10, 32) // Postgres wrote it.
		for _, s := range m.shapes {
			s.add(row[ownColumns:])
		}
		m.records = append(m.records, record{ctid: string(row[0]), xmin: uint32(xmin), Origin: Origin{Key: string(row[2])}})
	}
	for _, s := range m.shapes {
		s.link()
	}
	_, err = result.Close()
	return err
}

func keySQL(key []string) string {
	if len(key) == 0 {
		return `'ctid=' || ctid::text`
	}
	var parts []string
	for _, name := range key {
		parts = append(parts, sqltext.Text(name+"=")+" || "+sqltext.Name(name)+"::text")
	}
	return "concat_ws(', ', " + strings.Join(parts, ", ") + ")"
}
