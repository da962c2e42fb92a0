package mapping

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// objection is why a record is rejected.
type objection struct {
	field string
	// from is the variable whose place in the source is to be named, if any.
	from *variable
	err  error
}

func (r *record) objectTo(variables ...*variable) *objection {
	if v := r.culprit(variables...); v != nil {
		return &objection{v.name, v, r.faults[v.index]}
	}
	return nil
}

// judge sets p.given to the rows that a record gives, and fills their cells. A fault is no
// objection if the record is filtered out, unless it is in a field that the filter reads.
func (p *Program) judge(r *record) *objection {
	p.given = p.given[:0]
	if r.problem != "" {
		return &objection{err: fault(r.problem)}
	}
	if r.failure == "" && !r.meets(p.record.where) {
		return r.objectTo(p.record.where)
	}
	for _, row := range p.rows {
		if !r.meets(row.ofType) {
			continue
		}
		if r.failure != "" || r.meets(row.where) {
			p.given = append(p.given, row)
		} else if objection := r.objectTo(row.where); objection != nil {
			return objection
		}
	}
	if len(p.given) == 0 {
		return nil
	}
	found := r.objectTo(p.record.all...)
	for _, row := range p.given {
		if found == nil {
			found = r.objectTo(row.all...)
		}
	}
	if found == nil && r.failure != "" {
		return &objection{err: fault("fails an expression: " + r.failure)}
	}
	for i, row := range p.rows {
		if found == nil && slices.Contains(p.given, row) {
			found = row.fill(r, p.cells[i])
		}
	}
	return found
}

// fill goes on after a fault, so that the key is there if it can be read.
func (row *outputRow) fill(r *record, cells [][]byte) (first *objection) {
	for i := range row.cells {
		c := &row.cells[i]
		var err error
		cells[i] = nil
		if c.variable != nil {
			cells[i] = r.values[c.index]
		}
		if c.fit != nil && cells[i] != nil {
			cells[i], err = r.parse(c.fit, pgvalue.Field{Text: cells[i], Kind: pgvalue.Native})
		}
		if c.identifies && isBlank(cells[i]) {
			cells[i] = nil
		}
		if (c.required || c.identifies) && cells[i] == nil && err == nil {
			err = errRequired
		}
		if err != nil && first == nil {
			first = &objection{c.field, c.variable, err}
		}
	}
	return first
}

func (p *Program) emit(in *bulk.Input, r *record) error {
	objection := p.judge(r)
	var since int64
	if p.OnCorrection != nil {
		since = p.OnCorrection(r.corrects, r.packed)
	}
	if objection == nil && len(p.given) == 0 {
		p.tally(r, filtered)
		p.observe()
		return nil
	}
	kind := accepted
	if objection != nil {
		kind = rejected
	}
	p.tally(r, kind)
	p.origin = appendOrigin(p.origin[:0], p.amounts, r)
	if objection != nil {
		return p.reject(in, r, objection)
	}
	for i, row := range p.rows {
		if slices.Contains(p.given, row) {
			in.Row(row.target, p.cells[i])
		}
	}
	if p.OnCorrection != nil {
		in.Corrects(since)
	}
	p.observe()
	return in.Accept(r.line, p.origin)
}

// appendOrigin packs what [Program.Recall] needs: the amounts, a space, the length
// and text of what the record corrects, and the record. A held run stores this.
func appendOrigin(origin, amounts []byte, r *record) []byte {
	origin = append(origin, amounts...)
	origin = append(origin, ' ')
	origin = binary.AppendUvarint(origin, uint64(len(r.corrects)))
	origin = append(origin, r.corrects...)
	return append(origin, r.packed...)
}

func (p *Program) observe() {
	if p.OnKey != nil && len(p.rows) == 1 && len(p.given) == 1 {
		p.key = p.appendKey(p.key[:0], 0)
		p.OnKey(p.key)
	}
}

// appendKey appends nothing unless the whole key is known.
func (p *Program) appendKey(dst []byte, row int) []byte {
	for i, place := range p.rows[row].key {
		if p.cells[row][place] == nil {
			return dst[:0]
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(dst, p.cells[row][place]...)
	}
	return dst
}

// reject also passes on the keys of the record's rows, so that a sync does not delete their earlier versions.
func (p *Program) reject(in *bulk.Input, r *record, why *objection) error {
	place := p.place(r, why.from)
	if ambiguous, ok := errors.AsType[*badinput.AmbiguousError](why.err); ok {
		return fmt.Errorf("%s: %w", place, ambiguous)
	}
	reject := bulk.Reject{Line: r.line, Field: why.field, Reason: why.err.Error(), Origin: p.origin}
	if line := fmt.Sprint("line ", r.line); place != line && !strings.HasPrefix(place, line+", column ") {
		reject.Reason += " (" + strings.TrimPrefix(place, line+", ") + ")"
	}
	for i, row := range p.rows {
		if r.problem != "" || !r.meets(row.ofType) {
			continue
		}
		row.fill(r, p.cells[i])
		for place, c := range row.cells {
			if r.culprit(c.variable) != nil {
				p.cells[i][place] = nil
			}
		}
		in.Row(row.target, p.cells[i])
		if reject.Key == "" {
			reject.Key = string(p.appendKey(nil, i))
		}
	}
	p.observe()
	return in.Reject(reject)
}

func (p *Program) place(r *record, v *variable) string {
	for v != nil && len(v.columns) == 0 && len(v.madeFrom) > 0 && !v.condition {
		v = v.madeFrom[0]
	}
	if v == nil || len(v.columns) == 0 {
		return fmt.Sprint("line ", r.line)
	}
	return p.reader.Place(&tabular.Record{Line: r.line, Type: r.kind}, v.columns[0])
}

// Recall returns a reject's record as it was read. If the write rejected it, it also moves its amount in the totals.
func (p *Program) Recall(reject bulk.Reject) *tabular.Record {
	amounts, packed, _ := bytes.Cut(reject.Origin, []byte(" "))
	if reject.Late {
		p.Totals.refuse(amounts)
	}
	size, width := binary.Uvarint(packed)
	record := p.reader.Unpack(reject.Line, packed[width+int(size):])
	record.Corrects = string(packed[width:][:size])
	return record
}
