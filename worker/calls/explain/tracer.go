package explain

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/extsort"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/loads/lines"
	"github.com/datacall/datacall/worker/model"
)

// placeValues are those that start each row of an explain query: tableoid and ctid.
const placeValues = 2

// Tracer is a [sqlexec.Tracer] for one cell. It must be closed.
type Tracer struct {
	cell *Cell
	// showsKeys is false for someone who may not see withheld keys.
	showsKeys bool

	method model.ExplainMethod
	// given are the explain query's columns after a record's place.
	given []messages.Column
	// lacksColumn means that they are not all that were wanted.
	lacksColumn bool
	// byPlace has the query's rows in the order of their tables' blocks, in which they are quickest to look up.
	// Each record's follow each other.
	byPlace *extsort.Rows
	row     [][]byte
	place   []byte
	// distinct has the values that a distinct count counts.
	distinct *extsort.Rows
	found    *records
}

// NewTracer returns a tracer with no rows.
func NewTracer(cell *Cell, showsKeys bool) *Tracer {
	return &Tracer{cell: cell, showsKeys: showsKeys, byPlace: extsort.NewRows(), distinct: extsort.NewRows(), found: newRecords()}
}

// Close removes its temporary files.
func (t *Tracer) Close() {
	t.byPlace.Close()
	t.distinct.Close()
	t.found.largestFirst.Close()
}

// Restart forgets everything.
func (t *Tracer) Restart() error {
	t.Close()
	*t = *NewTracer(t.cell, t.showsKeys)
	return nil
}

// BeginSet chooses the method, by which of the wanted columns the explain query has.
func (t *Tracer) BeginSet(columns []messages.Column) error {
	t.given = columns[placeValues:]
	wanted, spec := t.cell.Question().Columns, t.cell.described.ResultSpec
	isExtreme := slices.Contains(spec.Max, t.cell.Column) || slices.Contains(spec.Min, t.cell.Column)
	figure := t.cell.described.Columns[placeOf(t.cell.described, t.cell.Column)]
	allNumbers := !slices.ContainsFunc(t.given, func(c messages.Column) bool { return !c.IsNumber() })
	t.lacksColumn = len(t.given) < len(wanted)
	switch {
	case t.lacksColumn || isExtreme:
		t.method = model.ByRecords
	case len(wanted) > 1 && allNumbers:
		t.method = model.ByRatio
	case len(wanted) > 1 || !figure.IsNumber():
		t.method = model.ByRecords
	case allNumbers:
		t.method = model.BySum
	default:
		t.method = model.ByDistinctCount
	}
	return nil
}

func (t *Tracer) adds() bool { return t.method == model.BySum || t.method == model.ByRatio }

// Row passes over one that gives the figure nothing.
func (t *Tracer) Row(values [][]byte) error {
	given := values[placeValues:]
	counts := func(value []byte) bool { return value != nil && (!t.adds() || !isZero(value)) }
	if !t.lacksColumn && !slices.ContainsFunc(given, counts) {
		return nil
	}
	if t.method == model.ByDistinctCount {
		if err := t.distinct.Add(given[0]); err != nil {
			return err
		}
	}
	// A ctid is sorted as text, so the length of its block's number goes before it.
	t.place = append(t.place[:0], byte('1'+bytes.IndexByte(values[1], ',')))
	t.place = append(t.place, values[1]...)
	t.row = append(t.row[:0], values...)
	t.row[1] = t.place
	return t.byPlace.Add(t.row...)
}

func isZero(number []byte) bool { return len(bytes.Trim(number, "-0.")) == 0 }

// Trace puts each record's rows together, and finds where the record came from.
func (t *Tracer) Trace(ctx context.Context, conn *pgx.Conn, tables map[uint32]sqlexec.TracedTable) error {
	locator := &locator{ctx: ctx, lines: lines.NewLocator(conn), tables: tables, showsKeys: t.showsKeys, found: t.found}
	t.found.begin(t.method, len(t.given))
	var current *record
	err := t.byPlace.Each(func(values [][]byte) error {
		values[1] = values[1][1:]
		if current != nil && t.continues(current, values) {
			return t.addTo(current, values[placeValues:])
		}
		if current != nil {
			if err := locator.add(current); err != nil {
				return err
			}
		}
		current = &record{table: string(values[0]), ctid: string(values[1])}
		for _, value := range values[placeValues:] {
			current.values = append(current.values, bytes.Clone(value))
		}
		return nil
	})
	if err == nil && current != nil {
		err = locator.add(current)
	}
	if err != nil {
		return err
	}
	return locator.flush()
}

// continues reports a row that is listed as one with those before it.
func (t *Tracer) continues(r *record, values [][]byte) bool {
	isSameRecord := r.table == string(values[0]) && r.ctid == string(values[1])
	return isSameRecord && (t.adds() || slices.EqualFunc(r.values, values[placeValues:], bytes.Equal))
}

func (t *Tracer) addTo(r *record, values [][]byte) error {
	for i := 0; t.adds() && i < len(values); i++ {
		var sum messages.Sum
		if !sum.Add(r.values[i]) || !sum.Add(values[i]) {
			return errNoNumber
		}
		r.values[i] = sum.Text()
	}
	return nil
}

var errNoNumber = findings.Errorf("a contribution is NaN or infinite")

// Sink takes an explanation's records.
type Sink interface {
	BeginSet(columns []messages.Column) error
	Row(values [][]byte) error
}

// Finish gives sink the records, largest first, and no more than limit unless that is zero. The explanation
// that it returns has all but its Data and its conclusion.
func (t *Tracer) Finish(ctx context.Context, sink Sink, limit int64) (*model.Explanation, error) {
	e := t.cell.Describe()
	e.Method = t.method
	t.found.sumUp(e)
	if err := t.check(e); err != nil {
		return nil, err
	}
	if err := sink.BeginSet(t.header()); err != nil {
		return nil, err
	}
	return e, t.found.write(ctx, sink, cmp.Or(limit, math.MaxInt64))
}

func (t *Tracer) check(e *model.Explanation) error {
	add := func(column, explained string, size float64) {
		if figure, described, isKnown := t.cell.figure(column); isKnown {
			check := model.FigureCheck{Column: column, Figure: string(figure), Explained: explained}
			check.Agrees = agrees(described, figure, explained, size)
			e.Checks = append(e.Checks, check)
		}
	}
	for i := 0; t.adds() && i < len(t.given); i++ {
		add(t.given[i].Name, t.found.total(i), t.found.sizes[i])
	}
	if t.method != model.ByDistinctCount {
		return nil
	}
	var count int64
	var last []byte
	err := t.distinct.Each(func(values [][]byte) error {
		if count == 0 || !bytes.Equal(last, values[0]) {
			count++
			last = append(last[:0], values[0]...)
		}
		return nil
	})
	add(t.cell.Column, strconv.FormatInt(count, 10), 0)
	return err
}

// header is the same for every figure, but for the columns at its end of those that are not sums.
func (t *Tracer) header() []messages.Column {
	header := []messages.Column{
		{Name: "table", Type: "text"}, {Name: "key", Type: "text"}, {Name: "contribution", Type: "numeric"},
		{Name: "load", Type: "bigint"}, {Name: "file", Type: "text"}, {Name: "line", Type: "bigint"},
	}
	switch t.method {
	case model.ByRatio:
		return append(header, messages.Column{Name: "numerator", Type: "numeric"}, messages.Column{Name: "denominator", Type: "numeric"})
	case model.ByDistinctCount:
		return append(header, messages.Column{Name: "counted", Type: "text"})
	case model.ByRecords:
		for _, column := range t.given {
			header = append(header, messages.Column{Name: "value_of_" + column.Name, Type: column.Type})
		}
	}
	return header
}
