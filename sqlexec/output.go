package sqlexec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// Sink takes a result as it arrives. After a run that failed, what it took is no result.
type Sink interface {
	// BeginSet starts the next result set.
	BeginSet(columns []messages.Column) error
	// Row takes Postgres's text form of each value, or nil for null. The values
	// are valid only during the call. After [messages.ErrRowTooLarge] the row is
	// excluded and the run goes on; any other error ends it.
	Row(values [][]byte) error
	// Restart forgets everything so far, before a run without its bad records.
	Restart() error
}

// output keeps one pass over a pattern within the limits, on its way to a sink.
type output struct {
	sink   Sink
	limits Limits
	specs  []messages.ResultSpec

	place       script.Place
	sets        int
	rowsInSet   int64
	rows, bytes int64
	excluded    []ExcludedRecord
}

func (o *output) beginSet(place script.Place, columns []messages.Column) error {
	o.place, o.rowsInSet = place, 0
	if o.sets++; o.sets > o.limits.Sets {
		return o.overLimit(humanize.Comma(int64(o.limits.Sets)) + " result sets")
	}
	if o.sets <= len(o.specs) {
		if err := checkSpec(o.specs[o.sets-1], columns); err != nil {
			return err.at(place)
		}
	}
	return sinkError(o.sink.BeginSet(columns))
}

// checkSpec matters because cell sizes and sums across carriers go by these names.
func checkSpec(spec messages.ResultSpec, columns []messages.Column) *PatternError {
	named := slices.Concat(spec.Keys, spec.Additive)
	if spec.Count != "" {
		named = append(named, spec.Count)
	}
	found := make(map[string]int, len(columns))
	for _, column := range columns {
		found[column.Name]++
	}
	for _, name := range named {
		if found[name] != 1 {
			return patternErrorf("results names the column %.64q, and the query returns %d of that name", name, found[name])
		}
	}
	return nil
}

func (o *output) row(values [][]byte) error {
	if err := o.count(values); err != nil {
		return err
	}
	err := o.sink.Row(values)
	if errors.Is(err, messages.ErrRowTooLarge) {
		return o.exclude()
	}
	return sinkError(err)
}

func (o *output) oversizedRow() error {
	if err := o.count(nil); err != nil {
		return err
	}
	return o.exclude()
}

func (o *output) count(values [][]byte) error {
	o.rowsInSet++
	if o.rows++; o.rows > o.limits.Rows {
		return o.overLimit(humanize.Comma(o.limits.Rows) + " rows")
	}
	for _, value := range values {
		o.bytes += int64(len(value))
	}
	if o.bytes > o.limits.Bytes {
		return o.overLimit(humanize.IBytes(uint64(o.limits.Bytes)))
	}
	return nil
}

func (o *output) exclude() error {
	if len(o.excluded) >= o.limits.Excluded {
		return patternErrorf("%v, and the limit of %d excluded records is reached", messages.ErrRowTooLarge, o.limits.Excluded).at(o.place)
	}
	o.excluded = append(o.excluded, ExcludedRecord{
		Table: fmt.Sprintf("result set %d", o.sets), Key: fmt.Sprintf("row %d", o.rowsInSet), Error: messages.ErrRowTooLarge.Error(),
	})
	return nil
}

func (o *output) finish() error {
	switch {
	case o.sets == 0:
		return patternErrorf("the extract script has no query that returns rows")
	case o.sets < len(o.specs):
		return patternErrorf("results describes %d result sets, and the extract script returns %d", len(o.specs), o.sets)
	}
	return nil
}

func (o *output) overLimit(limit string) error {
	return patternErrorf("the result passed the limit of %s", limit).at(o.place)
}

func sinkError(err error) error {
	if err != nil {
		return fmt.Errorf("keep the result: %w", err)
	}
	return nil
}
