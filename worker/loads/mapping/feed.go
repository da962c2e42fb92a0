package mapping

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// A batch for the evaluator ends at either bound.
const (
	batchRecords = 2000
	batchBytes   = 1 << 20
)

// progress is a program's state while it feeds a write.
type progress struct {
	read   atomic.Int64
	digest xxh3.Hasher
	// The buffers of the record at hand.
	origin, key []byte
	cells       [][][]byte
	given       []*outputRow
}

// Read is the number of records read so far. It is safe to call at any time.
func (p *Program) Read() int64 { return p.read.Load() }

// Digest is the same for two sources that have the same records, however they were packed or encoded.
func (p *Program) Digest() string { return fmt.Sprintf("%x", p.digest.Sum128().Bytes()) }

// Feed is the [bulk.Source] of the program's targets.
func (p *Program) Feed(ctx context.Context, in *bulk.Input) error {
	for _, row := range p.rows {
		p.cells = append(p.cells, make([][]byte, len(row.cells)))
	}
	var batch []*record
	count, size := 0, 0
	for {
		source, err := p.reader.Next()
		if errors.Is(err, io.EOF) {
			return p.finish(ctx, in, batch[:count])
		} else if err != nil {
			return err
		}
		if count == len(batch) {
			batch = append(batch, &record{values: make([][]byte, len(p.variables)), faults: make([]error, len(p.variables)), text: []byte{}})
		}
		r := batch[count]
		if p.read.Add(1); source.Skip {
			p.skip(r, source)
			continue
		}
		p.begin(r, source)
		if count, size = count+1, size+len(r.packed)+48*len(r.values); p.evaluator == nil || count == batchRecords || size > batchBytes {
			if err := p.finish(ctx, in, batch[:count]); err != nil {
				return err
			}
			if size > 2*batchBytes {
				batch = nil // Or each record's buffers could grow to the size of the largest.
			}
			count, size = 0, 0
		}
	}
}

// begin takes all that a record needs from the source, whose memory it does not keep.
func (p *Program) begin(r *record, source *tabular.Record) {
	r.restart(source)
	r.packed = p.reader.Pack(r.packed[:0], source)
	_, _ = p.digest.Write(r.packed)
	_, _ = p.digest.WriteString("\n")
	if len(source.Fields) != len(p.reader.Columns()) {
		return
	}
	for _, s := range [...]*scope{p.record.parent, p.record} {
		for _, v := range s.read {
			v.take(r, v.gather(r, source))
		}
	}
	for _, row := range p.rows {
		if row.ofType != nil {
			if row.recordType != r.kind {
				continue
			}
			r.values[row.ofType.index] = yes
		}
		for _, v := range row.read {
			v.take(r, v.gather(r, source))
		}
	}
}

var yes = []byte("t")

func (p *Program) finish(ctx context.Context, in *bulk.Input, batch []*record) error {
	if p.evaluator != nil {
		sound := slices.DeleteFunc(slices.Clone(batch), func(r *record) bool { return r.problem != "" })
		if err := p.evaluator.evaluate(ctx, sound); err != nil {
			return err
		}
	}
	for _, r := range batch {
		if err := p.emit(in, r); err != nil {
			return err
		}
	}
	return ctx.Err()
}
