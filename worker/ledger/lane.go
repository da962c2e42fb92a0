package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// A flight is the messages that a lane sends before it waits for their acks. maxFlight bounds their number.
	maxFlight = 8
	// A flight is full at what the last one carried in a second, or at minFlightBytes.
	// More would keep the other lanes, and this one's purges, waiting on a slow link.
	minFlightBytes = 32 << 10
)

// errRecalled reports a part that has left the outbox since its row was read.
var errRecalled = errors.New("the part was recalled")

// lane is one goroutine's pass over the rows of a lane.
type lane struct {
	*term
	report laneReport
	// rows are still to be sent.
	rows []outboxRow
	// admitted is the bundle that the stream is known to have room for.
	admitted Bundle
	// flightBytes is the size at which the next flight is full.
	flightBytes int
}

// serveLane publishes rows in order. If one must wait, the lane gives up its place and rests.
func (t *term) serveLane(ctx context.Context, rows []outboxRow) {
	l := &lane{term: t, rows: rows, flightBytes: minFlightBytes, report: laneReport{lane: rows[0].Lane, landed: true}}
	err := l.drain(ctx)
	if err != nil || !rows[len(rows)-1].isPart() {
		t.room.release(l.report.lane)
	}
	if err != nil && !errors.Is(err, errRecalled) && ctx.Err() == nil {
		t.ledger.log.Warn().Str("call", l.report.lane).Err(err).Msg("cannot publish yet")
		t.deliver(ctx, l.report)
		t.makeRoom(ctx)
		sleep(ctx, t.ledger.retryDelay(1))
		l.report = laneReport{lane: l.report.lane}
	}
	l.report.idle = true
	t.deliver(ctx, l.report)
}

func (t *term) deliver(ctx context.Context, report laneReport) {
	select {
	case t.reports <- report:
	case <-ctx.Done():
	}
}

func (l *lane) drain(ctx context.Context) error {
	for len(l.rows) > 0 {
		step := l.fly
		if l.needsAdmission(&l.rows[0]) {
			step = l.admit
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fly sends the next rows together, and waits for all their acks.
func (l *lane) fly(ctx context.Context) error {
	flight := l.nextFlight()
	if slices.ContainsFunc(flight, func(row outboxRow) bool { return row.isLarge() }) {
		select {
		case l.largeTurn <- struct{}{}:
			defer func() { <-l.largeTurn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	began, bytes := time.Now(), 0
	var acks []Ack
	for _, row := range flight {
		acks = append(acks, l.send(ctx, &row))
		bytes += len(row.Body)
		if bytes >= l.flightBytes {
			break
		}
	}
	l.rows = l.rows[len(acks):]
	var stuck error
	for i, ack := range acks {
		err := l.confirm(ctx, flight[i], ack)
		if err != nil && stuck == nil {
			stuck = fmt.Errorf("%s: %w", flight[i].Subject, err)
		}
	}
	l.flightBytes = nextFlightBytes(bytes, time.Since(began))
	return stuck
}

// nextFlightBytes is what the link carries in a second, going by the last flight.
func nextFlightBytes(bytes int, took time.Duration) int {
	return max(minFlightBytes, bytes*1000/int(1+took.Milliseconds()))
}

// nextFlight returns the first rows that can be sent without waiting for each other: the parts of a bundle,
// or messages on one subject. Any other message, such as a manifest, waits until all before it are stored.
func (l *lane) nextFlight() []outboxRow {
	size := 1
	for ; size < min(len(l.rows), maxFlight); size++ {
		row := &l.rows[size]
		follows := row.isPart() || row.Subject == l.rows[size-1].Subject
		if !follows || l.needsAdmission(row) {
			break
		}
	}
	return l.rows[:size]
}

// send fills in the body of a large part.
func (l *lane) send(ctx context.Context, row *outboxRow) Ack {
	if row.purge {
		return func(ctx context.Context) (uint64, error) { return 0, l.publisher.Purge(ctx, row.Subject) }
	}
	if row.isLarge() {
		err := l.ledger.short.QueryRow(ctx, `SELECT data FROM outbox o JOIN parts p ON (p.bundle, p.number) = (o.bundle, o.part)
			WHERE id = $1 AND o.bundle = $2`, row.id, row.bundle).Scan(&row.Body)
		if errors.Is(err, pgx.ErrNoRows) {
			return failedAck(errRecalled)
		}
		if err != nil {
			return failedAck(err)
		}
	}
	if ctx.Err() != nil || l.job.lapsed() {
		return failedAck(ErrLeaseLost)
	}
	// The time keeps ids apart when a restored ledger hands out the same numbers again.
	ack := l.publisher.Publish(fmt.Sprintf("%d-%d", row.id, row.queuedAt.UnixMicro()), row.Message)
	size := len(row.Body)
	return func(ctx context.Context) (uint64, error) {
		position, err := ack(ctx)
		if err == nil {
			l.ledger.metrics.published.Inc()
			l.ledger.metrics.publishedBytes.Add(float64(size))
		}
		return position, err
	}
}

func failedAck(err error) Ack {
	return func(context.Context) (uint64, error) { return 0, err }
}

// confirm waits for a row's ack, and reports the row as done if it can leave the outbox.
func (l *lane) confirm(ctx context.Context, row outboxRow, ack Ack) error {
	position, err := ack(ctx)
	l.report.positions = append(l.report.positions, position)
	switch {
	case errors.Is(err, ErrUnpublishable):
		l.ledger.log.Warn().Str("call", row.Lane).Str("subject", row.Subject).Err(err).Msg("message set aside")
		_, err = l.ledger.control.Exec(ctx, `INSERT INTO unpublishable VALUES ($1, $2)`, row.Subject, err.Error())
	case err == nil && row.Again && !row.isPart():
		err = l.publisher.Trim(ctx, row.Subject)
	}
	if err == nil || errors.Is(err, errRecalled) {
		l.report.published = append(l.report.published, row.id)
	}
	return err
}
