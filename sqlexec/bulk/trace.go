package bulk

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// Trace says how to know again the rows that a write has inserted or updated in one table.
// It comes from the records on disk, since reading the rows back would cost a fifth of the write.
type Trace struct {
	Table *Table
	// Columns are those whose values Postgres prints just as the records had them.
	Columns []string
	// Whole is set if the records gave the rows no other value.
	Whole bool
	// Keyed is set if Columns hold the key.
	Keyed bool
	// Serial, if set, is a column that a sequence filled, and whose value is known for each row.
	Serial string

	writer *writer
	target *target
	// listed are the staged records that gave a row or, if listsRejects is set, those that gave none.
	listed       recordSet
	listsRejects bool
	serials      []serialRun
}

// TracedRow is a row that a write has left.
type TracedRow struct {
	Line int
	// Values are those of [Trace.Columns], as [pgcopy.AppendFields] spells them, without the last tab.
	Values []byte
	// Serial is zero if the trace has none.
	Serial int64
}

// serialRun is consecutive values of a serial column.
type serialRun struct{ First, Last int64 }

// recordSet has a bit for each record's number.
type recordSet []uint64

func (s recordSet) has(record int64) bool { return s[record/64]&(1<<(record%64)) != 0 }

// serialColumn is one that a sequence fills for rows without a key, and that an index keeps in order.
func (t *target) serialColumn() string {
	for _, unique := range t.Table.Uniques {
		if len(t.Key) > 0 || !unique.Plain {
			continue
		}
		column := t.Table.Column(unique.Columns[0])
		isWhole := slices.Contains([]string{"smallint", "integer", "bigint"}, column.BaseType)
		if column.Sequence != "" && isWhole && !slices.Contains(t.written(), column.Name) {
			return column.Name
		}
	}
	return ""
}

// noteHighestSerial comes before any row is added.
func (w *writer) noteHighestSerial(t *target) {
	if name := t.serialColumn(); name != "" && !t.empty {
		t.highestSerial = value[int64](&w.session, `SELECT coalesce(max(%s), 0)::bigint FROM %s`, ident(name), t.Table.SQL)
	}
}

// Traces has one for each table that a kept write gave rows to. They are valid until the write is closed.
func (p *Pending) Traces(ctx context.Context) ([]*Trace, error) {
	w := p.resume(ctx)
	var traces []*Trace
	for _, t := range w.targets {
		if t.result.Inserted+t.result.Updated == 0 {
			continue
		}
		trace := &Trace{Table: t.Table, Columns: w.tracedColumns(t), writer: w, target: t}
		trace.Whole = len(trace.Columns) == len(t.written())
		trace.Keyed = len(t.Key) > 0 && containsAll(trace.Columns, t.Key)
		trace.listStaged()
		trace.findSerials()
		traces = append(traces, trace)
	}
	return traces, w.err
}

// tracedColumns leaves out those whose values the table may have spelled, filled in or changed.
func (w *writer) tracedColumns(t *target) []string {
	onlyKey := t.Mode == Agree || t.Table.Triggers && len(t.Key) > 0
	return slices.DeleteFunc(slices.Clone(t.Columns), func(name string) bool {
		column := t.Table.Column(name)
		mayBeFilled := column.fillsBlank() && w.spool.Marks&spool.HasBlank != 0
		return !column.Parsed || mayBeFilled || onlyKey && !slices.Contains(t.Key, name)
	})
}

// listStaged reads the rejects where all other records gave a row, since they are far fewer.
func (tr *Trace) listStaged() {
	w, t := tr.writer, tr.target
	tr.listed = make(recordSet, w.spool.Records/64+1)
	if t.stage == "" || w.err != nil {
		return
	}
	from := w.distinct(t, "true")
	if !t.mayUpdate() && !t.Shared {
		from, tr.listsRejects = w.rejects, true
	}
	numbers, _ := w.conn.Query(w.ctx, `SELECT "#n" FROM `+from+` AS s`, pgx.QueryExecModeDescribeExec)
	var record int64
	_, w.err = pgx.ForEachRow(numbers, []any{&record}, func() error {
		tr.listed[record/64] |= 1 << (record % 64)
		return nil
	})
}

// findSerials gives up if the values above the earlier highest are not as many as the new rows, as when someone else added some.
func (tr *Trace) findSerials() {
	w, t := tr.writer, tr.target
	name := t.serialColumn()
	if name == "" {
		return
	}
	count := func(runs []serialRun) (values int64) {
		for _, run := range runs {
			values += run.Last - run.First + 1
		}
		return values
	}
	const added = ` FROM %[2]s WHERE %[1]s > %[3]d`
	found := rows(&w.session, pgx.RowToStructByPos[serialRun],
		`SELECT coalesce(min(%[1]s), 1)::bigint, coalesce(max(%[1]s), 0)::bigint`+added, ident(name), t.Table.SQL, t.highestSerial)
	if count(found) != t.result.Inserted {
		// Rows that were refused have used up values.
		found = rows(&w.session, pgx.RowToStructByPos[serialRun], `SELECT min(serial), max(serial) FROM (
			SELECT %[1]s::bigint AS serial, %[1]s - row_number() OVER (ORDER BY %[1]s) AS gaps`+added+`) AS numbered
			GROUP BY gaps ORDER BY 1`, ident(name), t.Table.SQL, t.highestSerial)
	}
	if count(found) == t.result.Inserted {
		tr.Serial, tr.serials = name, found
	}
}

// Rows visits the rows in the order in which they were written. It does not use the connection. Values are valid only during a visit.
func (tr *Trace) Rows(visit func(TracedRow) error) error {
	w := tr.writer
	cutter := rowCutter{width: len(tr.target.Columns), whole: tr.Whole}
	cutter.places = each(tr.Columns, func(name string) int { return slices.Index(tr.target.Columns, name) })
	serials := slices.Clone(tr.serials)
	give := func(r *spool.Record) error {
		for target, text := range r.Rows() {
			if target != tr.target.index {
				continue
			}
			row := TracedRow{Line: r.Line, Values: cutter.cut(text)}
			row.Serial, serials = nextSerial(serials)
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	}
	if w.copied > 0 {
		err := eachRecord(&spool.Cursor{Spool: w.spool, Stop: w.copied}, func(r *spool.Record) bool { return w.directNumber(r) != 0 }, give)
		if err != nil {
			return err
		}
	}
	if tr.target.stage == "" {
		return nil
	}
	blocks := &spool.Cursor{Spool: w.spool}
	wasApplied := func(r *spool.Record) bool {
		wasCopied := blocks.Next <= w.copied && w.directNumber(r) != 0
		return r.Marks&spool.Rejected == 0 && !wasCopied && tr.listed.has(r.Number) != tr.listsRejects
	}
	return eachRecord(blocks, wasApplied, give)
}

func nextSerial(runs []serialRun) (serial int64, rest []serialRun) {
	if len(runs) == 0 {
		return 0, nil
	}
	serial = runs[0].First
	if serial == runs[0].Last {
		return serial, runs[1:]
	}
	runs[0].First++
	return serial, runs
}

func eachRecord(blocks *spool.Cursor, wanted func(*spool.Record) bool, visit func(*spool.Record) error) error {
	for {
		block, err := blocks.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for r := range block.Records() {
			if !wanted(r) {
				continue
			}
			if err := visit(r); err != nil {
				return err
			}
		}
	}
}

// rowCutter picks some values out of a row in COPY's text format.
type rowCutter struct {
	whole  bool
	width  int
	places []int

	fields [][]byte
	values []byte
}

func (c *rowCutter) cut(row []byte) []byte {
	if c.whole {
		return row[:len(row)-1]
	}
	if len(c.places) == 0 {
		return nil
	}
	c.fields = pgcopy.SplitFields(c.fields[:0], row, c.width)
	c.values = c.values[:0]
	for _, place := range c.places {
		c.values = append(append(c.values, c.fields[place]...), '\t')
	}
	return c.values[:len(c.values)-1]
}
