package bulk

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Rejects visits every reject, in the records' order, before the write is kept
// or discarded. The connection is busy meanwhile, and Origin is valid only during a visit.
func (w *Written) Rejects(ctx context.Context, visit func(Reject) error) error {
	if w.Rejected == 0 {
		return nil
	}
	var late struct {
		number int64
		Reject
	}
	advance := func() error { return nil }
	if w.refused > 0 {
		refusals, _ := w.conn.Query(ctx, `SELECT * FROM `+w.refusals+` ORDER BY "#n"`, pgx.QueryExecModeExec)
		defer refusals.Close()
		advance = func() error {
			if !refusals.Next() {
				return refusals.Err()
			}
			return refusals.Scan(&late.number, &late.Key, &late.Field, &late.Reason)
		}
	}
	err := advance()
	for blocks, left := (cursor{spool: w.spool}), w.Rejected; left > 0 && err == nil; {
		var b block
		b, err = blocks.read()
		for r := range b.records() {
			switch {
			case err != nil:
			case r.marks&rejected != 0:
				left, err = left-1, visit(Reject{Line: r.line, Key: string(r.key), Field: string(r.field), Reason: string(r.reason), Origin: r.origin})
			case r.number == late.number:
				late.Line, late.Origin, late.Late = r.line, r.origin, true
				if left, err = left-1, visit(late.Reject); err == nil {
					err = advance()
				}
			}
		}
	}
	return err
}
