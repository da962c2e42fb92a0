package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrUnpublishable marks a message that the broker will never take. It is set
// aside, and its lane goes on.
var ErrUnpublishable = errors.New("the broker can never take this message")

// Publisher is the far end of the outbox.
type Publisher interface {
	// Publish sends a message after those sent before it. id is the same on each try.
	Publish(id string, message Message) Ack
	// Purge removes every message whose subject starts with subjectPrefix.
	Purge(ctx context.Context, subjectPrefix string) error
	Connected() bool
}

// Ack returns nil once the broker has stored a message.
type Ack func(context.Context) error

const (
	relayKind = "relay"
	// relayBatch bounds the messages read at once, and relayLanes the lanes in flight.
	relayBatch = 256
	relayLanes = 32
	// relayGather lets one read serve several commits while there are that many.
	relayGather = 2 * time.Millisecond
	vacuumRows  = 3000
)

// Relay returns the job that empties the outbox. It is a job so that exactly
// one worker does it at a time, and another takes over if that one dies or
// loses the broker.
func (l *Ledger) Relay(ctx context.Context, publisher Publisher) (Kind, error) {
	kind := Kind{Name: relayKind, Concurrency: 1, Work: func(ctx context.Context, _ *Job) error {
		return Outage((&relay{ledger: l, publisher: publisher}).run(ctx))
	}}
	return kind, l.Transact(ctx, func(tx *Tx) error {
		tx.Ensure(Task{Kind: relayKind})
		return nil
	})
}

type relay struct {
	ledger    *Ledger
	publisher Publisher
	// makingRoom lets one stuck lane at a time run the purges.
	makingRoom sync.Mutex
}

type outboxRow struct {
	Message
	id       int64
	queuedAt time.Time
	// isPart is true for a part. A large one's body is not read with its row.
	isPart bool
}

type laneReport struct {
	lane      string
	published []int64
}

// run gives each lane with work its own goroutine, so that a large result does not hold up small ones.
func (r *relay) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var lanes sync.WaitGroup
	defer lanes.Wait()
	defer cancel()
	r.ledger.signals.keep(topicOutbox)
	defer r.ledger.signals.keep("")
	reports, busy := make(chan laneReport, relayLanes), map[string]bool{}
	woken, poll := r.ledger.signals.channel(topicOutbox), time.NewTicker(r.ledger.options.Lease/2)
	defer poll.Stop()
	var published []int64
	deleted := 0
	collect := func(report laneReport) {
		delete(busy, report.lane)
		published = append(published, report.published...)
	}
	for r.publisher.Connected() {
		for len(reports) > 0 {
			collect(<-reports)
		}
		select {
		case <-woken: // The read below covers it.
		default:
		}
		rows, err := r.advance(ctx, published, busy)
		if err != nil {
			return err
		}
		if deleted += len(published); deleted >= vacuumRows {
			deleted = 0
			lanes.Go(func() { r.vacuum(ctx) })
		}
		published = nil
		for _, lane := range byLane(rows) {
			if len(busy) < relayLanes {
				busy[lane[0].Lane] = true
				lanes.Go(func() { reports <- laneReport{lane[0].Lane, r.drain(ctx, lane)} })
			}
		}
		if len(rows) == relayBatch && len(busy) < relayLanes {
			continue
		}
		if len(busy) > 1 {
			time.Sleep(relayGather)
		}
		select {
		case report := <-reports:
			collect(report)
		case <-woken:
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("the broker is not connected")
}

// advance deletes what has been published, and reads what is next for idle lanes.
func (r *relay) advance(ctx context.Context, published []int64, busy map[string]bool) (next []outboxRow, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.ledger.options.Lease)
	defer cancel()
	batch := new(pgx.Batch)
	if len(published) > 0 {
		// Should a crash undo this, the messages go out once more, which is allowed.
		batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
		batch.Queue(`DELETE FROM outbox WHERE id = ANY ($1)`, published)
	}
	if len(busy) < relayLanes {
		batch.Queue(`SELECT id, queued_at, lane, subject, header, purge, bundle IS NOT NULL,
				coalesce(body, (SELECT data FROM parts WHERE (bundle, number) = (o.bundle, o.part) AND length(data) < 16384))
			FROM outbox o WHERE lane <> ALL ($1) ORDER BY id LIMIT $2`,
			slices.AppendSeq([]string{}, maps.Keys(busy)), relayBatch).Query(func(rows pgx.Rows) error {
			next, err = pgx.CollectRows(rows, scanOutboxRow)
			return err
		})
	}
	if err := r.ledger.control.SendBatch(ctx, batch).Close(); err != nil {
		return nil, err
	}
	return next, nil
}

// vacuum does not wait for autovacuum's next minute, since each read of a queue passes all of its dead rows.
func (r *relay) vacuum(ctx context.Context) {
	if _, err := r.ledger.short.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) outbox, jobs`); err != nil {
		r.ledger.log.Debug().Err(err).Msg("cannot vacuum the queues")
	}
}

func scanOutboxRow(source pgx.CollectableRow) (row outboxRow, err error) {
	var header []byte
	err = source.Scan(&row.id, &row.queuedAt, &row.Lane, &row.Subject, &header, &row.purge, &row.isPart, &row.Body)
	if err == nil && header != nil {
		err = json.Unmarshal(header, &row.Header)
	}
	return row, err
}

// byLane keeps the order within each lane, and puts the oldest lane first.
func byLane(rows []outboxRow) (lanes [][]outboxRow) {
	place := map[string]int{}
	for _, row := range rows {
		at, seen := place[row.Lane]
		if !seen {
			at, lanes = len(lanes), append(lanes, nil)
			place[row.Lane] = at
		}
		lanes[at] = append(lanes[at], row)
	}
	return lanes
}
