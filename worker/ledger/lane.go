package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// maxFlight bounds a lane's messages that the broker has not yet acknowledged.
	maxFlight = 8
	// A flight is full at what the last one carried in a second, or at minFlightBytes. More
	// would keep the connection's pings waiting on a slow link, until it was taken for dead.
	minFlightBytes = 32 << 10
)

// drain publishes a lane's rows in order, and stops after a flight with one that must wait.
func (r *relay) drain(ctx context.Context, rows []outboxRow) (published []int64) {
	for full := minFlightBytes; len(rows) > 0; {
		began := time.Now()
		acks, bytes := r.sendUntil(ctx, nextFlight(rows), full)
		flight := rows[:len(acks)]
		rows = rows[len(flight):]
		var stuck error
		for i, row := range flight {
			if err := r.confirm(ctx, row, acks[i]); err == nil {
				published = append(published, row.id)
			} else if stuck == nil {
				stuck = fmt.Errorf("%s: %w", row.Subject, err)
			}
		}
		if stuck != nil {
			if ctx.Err() == nil && r.publisher.Connected() {
				r.ledger.log.Warn().Str("call", flight[0].Lane).Err(stuck).Msg("cannot publish yet")
				r.makeRoom(ctx)
				sleep(ctx, r.ledger.retryDelay(1))
			}
			break
		}
		full = max(minFlightBytes, bytes*1000/int(1+time.Since(began).Milliseconds()))
	}
	return published
}

// nextFlight returns the first rows that can be sent together. A part waits for
// nothing, nor does a message after one on its subject. Any other waits until all before it are stored.
func nextFlight(rows []outboxRow) []outboxRow {
	size := 1
	for size < min(len(rows), maxFlight) && (rows[size].isPart || rows[size].Subject == rows[size-1].Subject) {
		size++
	}
	return rows[:size]
}

// sendUntil stops after the row that brings the bytes to full.
func (r *relay) sendUntil(ctx context.Context, rows []outboxRow, full int) (acks []Ack, bytes int) {
	for _, row := range rows {
		acks = append(acks, r.send(ctx, &row))
		if bytes += len(row.Body); bytes >= full {
			break
		}
	}
	return acks, bytes
}

// send fills in the body of a large part.
func (r *relay) send(ctx context.Context, row *outboxRow) Ack {
	if row.purge {
		return func(ctx context.Context) error { return r.publisher.Purge(ctx, row.Subject) }
	}
	if row.isPart && row.Body == nil {
		err := r.ledger.short.QueryRow(ctx, `SELECT data FROM outbox o JOIN parts p ON (p.bundle, p.number) = (o.bundle, o.part)
			WHERE id = $1`, row.id).Scan(&row.Body)
		if errors.Is(err, pgx.ErrNoRows) {
			return func(context.Context) error { return nil } // Recalled or deleted since the row was read.
		} else if err != nil {
			return func(context.Context) error { return err }
		}
	}
	// The time keeps ids apart when a restored ledger hands out the same numbers again.
	ack, size := r.publisher.Publish(fmt.Sprintf("%d-%d", row.id, row.queuedAt.UnixMicro()), row.Message), len(row.Body)
	return func(ctx context.Context) error {
		err := ack(ctx)
		if err == nil {
			r.ledger.metrics.published.Inc()
			r.ledger.metrics.publishedBytes.Add(float64(size))
		}
		return err
	}
}

// confirm returns nil if the row can leave the outbox.
func (r *relay) confirm(ctx context.Context, row outboxRow, ack Ack) error {
	err := ack(ctx)
	if errors.Is(err, ErrUnpublishable) {
		r.ledger.log.Warn().Str("call", row.Lane).Str("subject", row.Subject).Err(err).Msg("message set aside")
		_, err = r.ledger.control.Exec(ctx, `INSERT INTO unpublishable VALUES ($1, $2)`, row.Subject, err.Error())
	}
	return err
}

// makeRoom runs the pending purges ahead of their turn, since on a full stream
// they may be what the messages before them are waiting for. They run again in turn.
func (r *relay) makeRoom(ctx context.Context) {
	if !r.makingRoom.TryLock() {
		return
	}
	defer r.makingRoom.Unlock()
	rows, _ := r.ledger.short.Query(ctx, `SELECT subject FROM outbox WHERE purge`)
	prefixes, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; err == nil && i < len(prefixes); i++ {
		err = r.publisher.Purge(ctx, prefixes[i])
	}
	if err != nil {
		r.ledger.log.Debug().Err(err).Msg("cannot purge ahead of turn")
	}
}
