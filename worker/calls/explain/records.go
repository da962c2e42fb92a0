package explain

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/extsort"
	"github.com/datacall/datacall/worker/loads/lines"
	"github.com/datacall/datacall/worker/model"
)

// record is one that stands behind the figure.
type record struct {
	// table is a tableoid. It and ctid are empty for an amount that the explain query puts down to no record.
	table, ctid string
	// values are those of the explain query's columns.
	values [][]byte
}

// source is one file of one load. The records that plain SQL has changed since are added up apart.
type source struct {
	load         int64
	file, sha256 string
	changed      bool
}

type sourceTotal struct {
	records      int64
	contribution messages.Sum
}

// records adds up those that have been traced, and sorts them.
type records struct {
	method       model.ExplainMethod
	largestFirst *extsort.Rows
	count        int64
	keysWithheld bool
	// sums add up each of the explain query's columns, and sizes their values without signs.
	sums     []messages.Sum
	sizes    []float64
	bySource map[source]*sourceTotal

	row              [][]byte
	rank, load, line []byte
}

func newRecords() *records {
	return &records{largestFirst: extsort.NewRows(), bySource: map[source]*sourceTotal{}}
}

func (r *records) begin(method model.ExplainMethod, columns int) {
	r.method = method
	r.sums = make([]messages.Sum, columns)
	r.sizes = make([]float64, columns)
}

func (r *records) add(found *record, table string, from lines.Origin) error {
	var largest float64
	for i, value := range found.values {
		size, _ := strconv.ParseFloat(string(value), 64) // What is no number has no size.
		if i == 0 && r.method != model.ByDistinctCount {
			largest = size
		}
		isAdded := r.method == model.BySum || r.method == model.ByRatio
		if isAdded && !r.sums[i].Add(value) {
			return errNoNumber
		}
		r.sizes[i] += math.Abs(size)
	}

	var contribution []byte
	others := found.values
	if r.method == model.BySum {
		contribution, others = found.values[0], nil
	}
	file := source{load: from.Load, file: from.File, sha256: from.SHA256, changed: from.Changed}
	total := r.bySource[file]
	if total == nil {
		total = new(sourceTotal)
		r.bySource[file] = total
	}
	total.records++
	total.contribution.Add(contribution)
	r.count++

	r.rank = extsort.AppendLargestFirst(r.rank[:0], largest)
	r.row = append(r.row[:0], r.rank, textOrNull(table), textOrNull(from.Key), contribution)
	r.row = append(r.row, numberOrNull(&r.load, from.Load), textOrNull(from.File), numberOrNull(&r.line, from.Line))
	r.row = append(r.row, others...)
	return r.largestFirst.Add(r.row...)
}

func textOrNull(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func numberOrNull(buffer *[]byte, number int64) []byte {
	if number == 0 {
		return nil
	}
	*buffer = strconv.AppendInt((*buffer)[:0], number, 10)
	return *buffer
}

func (r *records) total(column int) string { return cmp.Or(string(r.sums[column].Text()), "0") }

func (r *records) sumUp(e *model.Explanation) {
	e.Records, e.KeysWithheld = r.count, r.keysWithheld
	if r.method == model.BySum {
		e.Total = r.total(0)
	}
	for from, total := range r.bySource {
		e.Loads = append(e.Loads, model.LoadTotal{
			Load:         from.load,
			File:         from.file,
			SHA256:       from.sha256,
			Changed:      from.changed,
			Records:      total.records,
			Contribution: string(total.contribution.Text()),
		})
	}
	size := func(load model.LoadTotal) float64 {
		amount, _ := strconv.ParseFloat(load.Contribution, 64) // Without one, the records decide.
		return math.Abs(amount)
	}
	slices.SortFunc(e.Loads, func(a, b model.LoadTotal) int {
		return cmp.Or(
			cmp.Compare(size(b), size(a)),
			cmp.Compare(b.Records, a.Records),
			cmp.Compare(a.Load, b.Load),
			cmp.Compare(a.File, b.File),
		)
	})
}

var errEnough = errors.New("no more records are wanted")

func (r *records) write(ctx context.Context, sink Sink, limit int64) error {
	err := r.largestFirst.Each(func(values [][]byte) error {
		if limit == 0 {
			return errEnough
		}
		limit--
		if err := ctx.Err(); err != nil {
			return err
		}
		return sink.Row(values[1:])
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
