package source

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const unconfirmed = "the source was read without a snapshot and a second read did not agree, so a row that is to be " +
	"deleted may only have moved: run it again, or set ALLOW_SNAPSHOT_ISOLATION ON in its database"

// Confirm gives a reason not to delete the rows that the query lacked, or nothing. Without a snapshot a scan
// can miss a row that moves meanwhile, so the query is run again and must give the same rows.
func (q *Query) Confirm(ctx context.Context) (doubt string) {
	if q.rows.hasSnapshot() {
		return ""
	}
	q.Close()
	again, err := q.start(ctx)
	if err != nil {
		return unconfirmed
	}
	defer again.close()
	var second rowsDigest
	fields := make([]pgvalue.Field, len(again.columns()))
	for err = again.next(fields); err == nil; err = again.next(fields) {
		second.add(fields)
	}
	if err != io.EOF || second.sum != q.read.sum { //nolint:errorlint // A broken connection can wrap io.EOF too.
		return unconfirmed
	}
	return ""
}

// A rowsDigest is the same for the same rows in any order.
type rowsDigest struct {
	sum xxh3.Uint128
	row []byte
}

func (d *rowsDigest) add(fields []pgvalue.Field) {
	d.row = d.row[:0]
	for _, field := range fields {
		length := int64(len(field.Text))
		if field.Text == nil {
			length = -1
		}
		d.row = append(binary.AppendVarint(d.row, length), field.Text...)
	}
	hash := xxh3.Hash128(d.row)
	d.sum.Hi += hash.Hi
	d.sum.Lo += hash.Lo
}
