package mapping

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// A batch for the evaluator ends at either bound.
const (
	batchRecords = 512
	batchBytes   = 1 << 20
	// valueBytes is about what a value takes beside its text.
	valueBytes = 40
)

// progress is a program's state while it feeds a write.
type progress struct {
	read atomic.Int64
	// digest is of the records, without the spaces at the end of a fixed-width line.
	// padded keeps those spaces, as the digests that earlier releases stored did.
	digest, padded xxh3.Hasher
	// The buffers of the record at hand.
	origin, key, amounts []byte
	cells                [][][]byte
	given                []*outputRow
}

// Read is the number of records read so far. It is safe to call at any time.
func (p *Program) Read() int64 { return p.read.Load() }

// Digest is the same for two sources that have the same records, however they
// were packed, padded or encoded. Compare a stored digest with both.
func (p *Program) Digest() (digest, padded string) {
	return fmt.Sprintf("%x", p.digest.Sum128().Bytes()), fmt.Sprintf("%x", p.padded.Sum128().Bytes())
}

func addLine(digest *xxh3.Hasher, line []byte) {
	_, _ = digest.Write(line)
	_, _ = digest.WriteString("\n")
}

// Feed is the [bulk.Source] of the program's targets.
func (p *Program) Feed(ctx context.Context, in *bulk.Input) error {
	for _, row := range p.rows {
		p.cells = append(p.cells, make([][]byte, len(row.cells)))
	}
	if p.evaluator == nil {
		return p.eachRecord(ctx, p.newRecord(), func(r *record) (*record, error) { return r, p.emit(in, r) })
	}
	return p.feedInBatches(ctx, in)
}

// feedInBatches does three things at once: it reads one batch of records, has Postgres evaluate
// the expressions of the one before, and gives the write the rows of the one before that.
func (p *Program) feedInBatches(ctx context.Context, in *bulk.Input) error {
	b := newBatcher(p)
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(b.evaluated)
		for batch := range b.full {
			sound := slices.DeleteFunc(slices.Clone(batch), func(r *record) bool { return r.problem != "" })
			if err := p.evaluator.evaluate(ctx, sound); err != nil {
				return err
			}
			b.evaluated <- batch
		}
		return nil
	})
	stages.Go(func() error {
		for batch := range b.evaluated {
			if err := p.emitBatch(in, batch); err != nil {
				return err
			}
			b.free <- batch
		}
		return nil
	})
	err := p.eachRecord(ctx, b.nextRecord(), func(r *record) (*record, error) { return b.take(ctx, r) })
	if err == nil {
		b.full <- b.batch[:b.count]
	}
	close(b.full)
	return cmp.Or(stages.Wait(), err)
}

// batcher gathers records into a few batches that go round: from free to batch, to full, to evaluated, and back.
// Each channel has room for all of them, so that no stage waits for one that has failed.
type batcher struct {
	program               *Program
	full, evaluated, free chan []*record
	// batch has count records that have been read, of about size bytes. Any after those are to be used again.
	batch       []*record
	count, size int
}

func newBatcher(p *Program) *batcher {
	const batches = 6
	queue := func() chan []*record { return make(chan []*record, batches) }
	b := &batcher{program: p, full: queue(), evaluated: queue(), free: queue()}
	for range batches - 1 {
		b.free <- nil
	}
	return b
}

// nextRecord is the one to read into.
func (b *batcher) nextRecord() *record {
	if b.count == len(b.batch) {
		b.batch = append(b.batch, b.program.newRecord())
	}
	return b.batch[b.count]
}

// take counts the record that has been read, passes its batch on if that is full, and returns the next record.
func (b *batcher) take(ctx context.Context, r *record) (*record, error) {
	b.count++
	b.size += len(r.packed) + valueBytes*len(r.values)
	if b.count < batchRecords && b.size <= batchBytes {
		return b.nextRecord(), nil
	}
	b.full <- b.batch[:b.count]
	b.count, b.size = 0, 0
	select {
	case b.batch = <-b.free:
		return b.nextRecord(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Program) newRecord() *record {
	return &record{values: make([][]byte, len(p.variables)), faults: make([]error, len(p.variables)), text: []byte{}}
}

// eachRecord reads each record into r, and hands it to take, which returns the one to use next.
func (p *Program) eachRecord(ctx context.Context, r *record, take func(*record) (*record, error)) error {
	for {
		source, err := p.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		read := p.read.Add(1)
		if read%batchRecords == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if source.Skip {
			p.skip(r, source)
			continue
		}
		p.begin(r, source)
		r, err = take(r)
		if err != nil {
			return err
		}
	}
}

// begin takes all that a record needs from the source, whose memory it does not keep.
func (p *Program) begin(r *record, source *tabular.Record) {
	r.restart(source)
	r.packed = p.reader.Pack(r.packed[:0], source)
	if p.reader.FixedWidth() {
		addLine(&p.digest, bytes.TrimRight(r.packed, " "))
		addLine(&p.padded, r.packed)
	} else {
		addLine(&p.digest, r.packed)
	}
	if len(source.Fields) != len(p.reader.Columns()) {
		return
	}
	for _, s := range [...]*scope{p.record.parent, p.record} {
		s.take(r, source)
	}
	for _, row := range p.rows {
		if row.ofType != nil {
			if row.recordType != r.kind {
				continue
			}
			r.values[row.ofType.index] = yes
		}
		row.take(r, source)
	}
}

// take gives their values to the scope's variables that need no expression.
func (s *scope) take(r *record, source *tabular.Record) {
	for _, v := range s.read {
		if !v.asRead {
			v.take(r, v.gather(r, source))
		} else if field := &source.Fields[v.columns[0]]; field.Text != nil {
			var err error
			r.values[v.index], err = r.parse(v.parser, *field)
			if err != nil {
				r.blame(v, err)
			}
		}
	}
}

var yes = []byte("t")

func (p *Program) emitBatch(in *bulk.Input, batch []*record) error {
	for _, r := range batch {
		if err := p.emit(in, r); err != nil {
			return err
		}
		// Large buffers are let go, or in time every record's would be as large as the largest.
		const largeBytes = 16 * batchBytes / batchRecords
		if cap(r.packed)+cap(r.text) > largeBytes {
			*r = *p.newRecord()
		}
	}
	return nil
}
