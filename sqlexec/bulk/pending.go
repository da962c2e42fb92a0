package bulk

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// Pending is a write that has been made, and waits for [Pending.Keep] or
// [Pending.Discard]. Until then the connection is not for other use.
type Pending struct {
	Result
	writer *writer
}

// resume returns the writer, whose statements now run under ctx.
func (p *Pending) resume(ctx context.Context) *writer {
	p.writer.ctx = ctx
	return p.writer
}

// Keep leaves the changes to the caller's commit.
func (p *Pending) Keep(ctx context.Context) error {
	w := p.resume(ctx)
	for _, t := range w.targets {
		w.advanceSequences(t)
		if t.journal != nil {
			t.journal.index(&w.session, len(t.Key) > 0)
			w.byIndexIfFew(t, func() { w.recordChecksums(t) })
		}
	}
	w.leave()
	w.exec(`RELEASE bulk`)
	return w.err
}

// Discard takes the changes back, and leaves the transaction open.
func (p *Pending) Discard(ctx context.Context) error {
	w := p.resume(ctx)
	w.exec(`ROLLBACK TO bulk; RELEASE bulk`)
	return w.err
}

// Close removes the records from disk.
func (p *Pending) Close() { p.writer.spool.Close() }

// Blocks yields the records in the form that [Input.Replay] takes. Each block is valid until the next.
func (p *Pending) Blocks() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		blocks := spool.Cursor{Spool: p.writer.spool}
		for {
			block, err := blocks.Read()
			if errors.Is(err, io.EOF) || !yield(block.Data, err) || err != nil {
				return
			}
		}
	}
}

// Rejects visits every reject, in the records' order, before the write is kept
// or discarded. The connection is busy meanwhile, and Origin is valid only during a visit.
func (p *Pending) Rejects(ctx context.Context, visit func(Reject) error) error {
	if p.Rejected == 0 {
		return nil
	}
	w := p.writer
	var late lateRejects
	if w.rejected > 0 {
		late.rows, _ = w.conn.Query(ctx, `SELECT * FROM `+w.rejects+` ORDER BY "#n"`, pgx.QueryExecModeExec)
		defer late.rows.Close()
	}
	blocks := spool.Cursor{Spool: w.spool}
	for left := p.Rejected; left > 0; {
		b, err := blocks.Read()
		if err != nil {
			return err
		}
		for r := range b.Records() {
			reject, found, err := late.rejectOf(r)
			if found {
				left--
				reject.Booked = w.bookedRows(r)
				err = visit(reject)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// lateRejects reads, in step with the records, the rejects that the write added to those of the source.
type lateRejects struct {
	// rows is nil if there are none.
	rows pgx.Rows
	// next is the reject of the record with this number.
	next   Reject
	number int64
}

// rejectOf must be given every record, in order.
func (l *lateRejects) rejectOf(r *spool.Record) (reject Reject, found bool, err error) {
	for l.rows != nil && l.number < r.Number {
		if !l.rows.Next() {
			l.number = math.MaxInt64
			err = l.rows.Err()
			break
		}
		if err := l.rows.Scan(&l.number, &l.next.Key, &l.next.Field, &l.next.Reason); err != nil {
			return reject, false, err
		}
	}
	switch {
	case err != nil:
		return reject, false, err
	case r.Marks&spool.Rejected != 0:
		reject = Reject{Key: string(r.Key), Field: string(r.Field), Reason: string(r.Reason)}
	case r.Number == l.number:
		reject = l.next
		reject.Late = true
	default:
		return reject, false, nil
	}
	reject.Line, reject.Origin = r.Line, r.Origin
	return reject, true, nil
}

// Result counts what a write did. Each record is in one of its first three counts.
type Result struct {
	Applied, Unchanged, Rejected int64
	// Tables has the targets in the plan's order, and then the tables of lookups.
	Tables []TableResult
	// Unpruned is set if nothing was pruned because the key of a reject is unknown.
	Unpruned bool
	// Unreplaced is set if the replaced period keeps rows of a group for which no record could be loaded.
	Unreplaced bool
	// Spared lists the first groups whose rows stay in the replaced period, though the
	// runs that are replaced wrote them for the same values of the period's By.
	Spared []string
	// VacatedPeriods lists the first periods that a replacement has emptied, and that no record is in.
	VacatedPeriods []string
	// Keyless is set if some record has no key, so that the same records would be added again.
	Keyless bool
	// Months are the first days, in order, of the months in the plan's MonthColumn, of the records that the source accepted.
	Months []time.Time
	// Overtaken counts the corrections that changed a row which is newer than their reject.
	Overtaken      int64
	OvertakenLines []int64

	// Repeated counts the new rows that equal one of those of the plan's CompareWith.
	Repeated int64
	// Warned counts the records that went in, though they break a warning edit. Warnings lists the first.
	Warned      int64
	WarnedEdits []WarnedEdit
	Warnings    []Warning
}

// TableResult counts rows.
type TableResult struct {
	Table                      string
	Journal                    Journal
	Lookup                     bool
	Inserted, Updated, Deleted int64
	// Rewritten counts those of Updated in which nothing differed.
	Rewritten int64
	// Retained rows were to be deleted, and stay because others refer to them.
	Retained int64
	// Owned is how many rows were the writer's own before.
	Owned int64
	// Overwrote lists the runs whose rows were changed or deleted. Zero stands for rows of no known run.
	Overwrote []int64
	// Overlaps lists, for the first values of the period's By, the periods that the table had rows for already.
	Overlaps []string
	// Vacated lists the first groups whose rows a replacement has deleted, and to which it adds none.
	Vacated []string
	// WasEmpty is set if the table had no row before.
	WasEmpty bool
}
