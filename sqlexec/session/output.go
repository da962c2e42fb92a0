package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
)

// Sink takes a result as it arrives. After a run that failed, what it took is no result.
type Sink interface {
	// BeginSet starts the next result set.
	BeginSet(columns []messages.Column) error
	// Row takes Postgres's text form of each value, or nil for null. The values
	// are valid only during the call. After [messages.ErrRowTooLarge] the row is
	// Excluded and the run goes on; any other error ends it.
	Row(values [][]byte) error
	// Restart forgets everything so far, before a run without its bad records.
	Restart() error
}

// Output keeps one pass over a pattern within the limits, on its way to a sink.
type Output struct {
	Sink   Sink
	Limits Limits
	Specs  []messages.ResultSpec

	place       script.Place
	sets        int
	rowsInSet   int64
	rows, bytes int64
	Excluded    []findings.ExcludedRecord
}

func (o *Output) beginSet(place script.Place, columns []messages.Column) error {
	o.place, o.rowsInSet = place, 0
	o.sets++
	if o.sets > o.Limits.Sets {
		return o.overLimit(humanize.Comma(int64(o.Limits.Sets)) + " result sets")
	}
	if o.sets <= len(o.Specs) {
		if err := checkSpec(o.Specs[o.sets-1], columns); err != nil {
			return err.At(place)
		}
	}
	return SinkError(o.Sink.BeginSet(columns))
}

// checkSpec matters because cell sizes and sums across carriers go by these names.
func checkSpec(spec messages.ResultSpec, columns []messages.Column) *findings.PatternError {
	if err := spec.Check(); err != nil {
		return findings.Errorf("%v", err)
	}
	named := slices.Concat(spec.Keys, spec.Additive, spec.Max, spec.Min)
	if spec.Count != "" {
		named = append(named, spec.Count)
	}
	found := make(map[string]int, len(columns))
	for _, column := range columns {
		found[column.Name]++
	}
	for _, name := range named {
		if found[name] != 1 {
			return findings.Errorf("results names the column %.64q, and the query returns %d of that name", name, found[name])
		}
	}
	return nil
}

func (o *Output) row(values [][]byte) error {
	if err := o.count(values); err != nil {
		return err
	}
	err := o.Sink.Row(values)
	if errors.Is(err, messages.ErrRowTooLarge) {
		return o.exclude()
	}
	return SinkError(err)
}

func (o *Output) oversizedRow() error {
	if err := o.count(nil); err != nil {
		return err
	}
	return o.exclude()
}

func (o *Output) count(values [][]byte) error {
	o.rowsInSet++
	o.rows++
	if o.rows > o.Limits.Rows {
		return o.overLimit(humanize.Comma(o.Limits.Rows) + " rows")
	}
	for _, value := range values {
		o.bytes += int64(len(value))
	}
	if o.bytes > o.Limits.Bytes {
		return o.overLimit(humanize.IBytes(uint64(o.Limits.Bytes)))
	}
	return nil
}

func (o *Output) exclude() error {
	if len(o.Excluded) >= o.Limits.Excluded {
		return findings.Errorf("%v, and the limit of %d excluded records is reached", messages.ErrRowTooLarge, o.Limits.Excluded).
			At(o.place)
	}
	o.Excluded = append(o.Excluded, findings.ExcludedRecord{
		Table: fmt.Sprintf("result set %d", o.sets), Key: fmt.Sprintf("row %d", o.rowsInSet), Error: messages.ErrRowTooLarge.Error(),
	})
	return nil
}

func (o *Output) Finish() error {
	switch {
	case o.sets == 0:
		return findings.Errorf("the extract script has no query that returns rows")
	case o.sets < len(o.Specs):
		return findings.Errorf("results describes %d result sets, and the extract script returns %d", len(o.Specs), o.sets)
	}
	return nil
}

func (o *Output) overLimit(limit string) error {
	return findings.Errorf("the result passed the limit of %s", limit).At(o.place)
}

func SinkError(err error) error {
	if err != nil {
		return fmt.Errorf("keep the result: %w", err)
	}
	return nil
}
