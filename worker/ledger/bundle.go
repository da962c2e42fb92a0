package ledger

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// ErrNoPart reports a part that was never stored, or has been deleted.
var ErrNoPart = errors.New("it is no longer in the ledger")

// Bundle names a series of numbered parts, such as the pages of a result.
type Bundle = uuid.UUID

// NewBundle returns a name that no other attempt will use.
func NewBundle() Bundle { return uuid.Must(uuid.NewV7()) }

// PutPart stores a part.
func (tx *Tx) PutPart(bundle Bundle, number int, data []byte) {
	tx.Queue(`INSERT INTO parts VALUES ($1, $2, $3)`, [16]byte(bundle), number, data)
}

// DeleteBundle removes all of a bundle's parts. Those not yet published never will be.
func (tx *Tx) DeleteBundle(bundle Bundle) {
	tx.Queue(`DELETE FROM parts WHERE bundle = $1`, [16]byte(bundle))
}

// MeasureBundle reads the room that a bundle's parts take on a stream into bytes, at the next flush.
func (tx *Tx) MeasureBundle(bundle Bundle, bytes *int64) {
	tx.Queue(`SELECT coalesce(sum(length(data) + $2), 0) FROM parts WHERE bundle = $1`, [16]byte(bundle), messageOverhead).
		QueryRow(func(row pgx.Row) error { return row.Scan(bytes) })
}

// Part returns a part, or [ErrNoPart].
func (l *Ledger) Part(ctx context.Context, bundle Bundle, number int) (data []byte, err error) {
	err = l.short.QueryRow(ctx, `SELECT data FROM parts WHERE bundle = $1 AND number = $2`, [16]byte(bundle), number).Scan(&data)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNoPart
	}
	return data, err
}

// Part is [Ledger.Part] for a transaction, which sees the parts that it has put itself.
func (tx *Tx) Part(ctx context.Context, bundle Bundle, number int) (data []byte, err error) {
	tx.Queue(`SELECT data FROM parts WHERE bundle = $1 AND number = $2`, [16]byte(bundle), number).
		QueryRow(func(row pgx.Row) error { return row.Scan(&data) })
	err = tx.Flush(ctx)
	return data, err
}
