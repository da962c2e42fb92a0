package mapping

import (
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// record is a source's record on its way through a program. Its buffers are used again.
type record struct {
	line           int
	kind, corrects string
	// packed is the record as it was read.
	packed []byte
	// values and faults are by variable. Values point into text.
	values [][]byte
	faults []error
	text   []byte
	faulty bool
	// problem is the reader's reason to reject it, and failure an expression's.
	problem, failure string
}

func (r *record) restart(source *tabular.Record) {
	r.line = source.Line
	r.kind = source.Type
	r.corrects = source.Corrects
	r.problem = source.Problem
	r.failure = ""
	r.text = r.text[:0]
	if r.faulty {
		clear(r.faults)
	}
	r.faulty = false
	clear(r.values)
}

func (r *record) parse(parser *pgvalue.Parser, field pgvalue.Field) ([]byte, error) {
	start := len(r.text)
	text, null, err := parser.Append(r.text, field)
	if null || err != nil {
		return nil, err
	}
	r.text = text
	return text[start:len(text):len(text)], nil
}

func (r *record) blame(v *variable, err error) { r.faults[v.index], r.faulty = err, true }

// meets is true for a nil condition.
func (r *record) meets(condition *variable) bool {
	return condition == nil || len(r.values[condition.index]) > 0 && r.values[condition.index][0] == 't'
}

// culprit returns the first variable with a fault, of these and of what they were made from.
func (r *record) culprit(variables ...*variable) *variable {
	if !r.faulty {
		return nil
	}
	for _, v := range variables {
		if v == nil {
			continue
		}
		if source := r.culprit(v.madeFrom...); source != nil {
			return source
		} else if r.faults[v.index] != nil {
			return v
		}
	}
	return nil
}
