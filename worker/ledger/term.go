package ledger

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// relayBatch bounds the messages read at once, and relayLanes the lanes in flight.
	relayBatch = 256
	relayLanes = 32
	// relayGather lets one read serve several commits while there are that many.
	relayGather = 2 * time.Millisecond
	vacuumRows  = 3000
)

// term is a relay's work from one comparison with the stream to the next.
// Each lane with work has a goroutine, so that a large result does not hold up small ones.
type term struct {
	*relay
	name string

	// These are shared by the lanes.
	room room
	// largeTurn lets one lane at a time send large parts, so that few bytes wait on a slow link.
	largeTurn chan struct{}
	// makingRoom lets one stuck lane at a time run the purges.
	makingRoom sync.Mutex
	lanes      sync.WaitGroup
	reports    chan laneReport

	// The rest belongs to run. busy has the lanes that are not to be read, of which active are in flight.
	busy   map[string]bool
	active int
	// published are the rows to delete, and deleted counts those since the last vacuum.
	published []int64
	deleted   int
	stream    string
	// Every message on the stream up to position is accounted for, and so are those in beyond.
	position uint64
	beyond   map[uint64]bool
}

func newTerm(r *relay, name string, stream StreamState) *term {
	return &term{
		relay: r, name: name, room: room{promised: map[string]int64{}},
		largeTurn: make(chan struct{}, 1), reports: make(chan laneReport, relayLanes),
		busy: map[string]bool{}, stream: stream.Identity, position: stream.Last, beyond: map[uint64]bool{},
	}
}

type outboxRow struct {
	Message
	id       int64
	queuedAt time.Time
}

// laneReport says what a lane's goroutine has done.
type laneReport struct {
	lane      string
	published []int64
	positions []uint64
	// landed is true if the lane is no longer in flight, and idle if it can be read again.
	landed, idle bool
}

func (t *term) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer t.lanes.Wait()
	defer cancel()
	t.ledger.signals.setLocalOnly(topicOutbox)
	defer t.ledger.signals.setLocalOnly("")
	woken, poll := t.ledger.signals.channel(topicOutbox), time.NewTicker(t.ledger.options.Lease/2)
	defer poll.Stop()
	for t.publisher.Connected() {
		for len(t.reports) > 0 {
			t.collect(<-t.reports)
		}
		select {
		case <-woken: // The read below covers it.
		default:
		}
		rows, err := t.advance(ctx)
		if err != nil {
			return err
		}
		if len(rows) == 0 && t.active == 0 && len(t.beyond) > 0 {
			return errStreamMoved
		}
		t.dispatch(ctx, rows)
		if len(rows) == relayBatch && t.active < relayLanes {
			continue
		}
		if t.active > 1 {
			time.Sleep(relayGather)
		}
		select {
		case report := <-t.reports:
			t.collect(report)
		case <-woken:
		case <-poll.C:
		case <-t.publisher.Changed():
			if t.streamMoved(ctx) {
				return errStreamMoved
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// streamMoved reports a stream that has lost messages, or has some that this term did not publish.
// Those may be from a relay that was frozen, and hold pages that have been recalled since.
func (t *term) streamMoved(ctx context.Context) bool {
	stream, err := t.publisher.State(ctx)
	if err != nil {
		return false // Changed rings again once it can be seen.
	}
	return stream.Identity != t.stream || stream.Last < t.position || t.active == 0 && stream.Last > t.position
}

func (t *term) dispatch(ctx context.Context, rows []outboxRow) {
	for _, lane := range byLane(rows) {
		if t.active == relayLanes {
			return
		}
		t.busy[lane[0].Lane] = true
		t.active++
		t.lanes.Go(func() { t.serveLane(ctx, lane) })
	}
}

func (t *term) collect(report laneReport) {
	if report.landed {
		t.active--
	}
	if report.idle {
		delete(t.busy, report.lane)
	}
	t.published = append(t.published, report.published...)
	for _, position := range report.positions {
		if position > t.position {
			t.beyond[position] = true
		}
	}
	for t.beyond[t.position+1] {
		t.position++
		delete(t.beyond, t.position)
	}
}

// advance deletes what has been published, moves the bookmark, and reads what is next for idle lanes.
func (t *term) advance(ctx context.Context) (next []outboxRow, err error) {
	batch := new(pgx.Batch)
	batch.Queue(`SELECT require_clearance($1)`, t.name)
	if len(t.published) > 0 {
		// Should a crash undo this, the messages go out once more, which is allowed.
		batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
		batch.Queue(`DELETE FROM outbox WHERE id = ANY ($1)`, t.published)
		batch.Queue(`UPDATE bookmark SET position = $1`, t.position)
	}
	if t.active < relayLanes {
		batch.Queue(`SELECT id, queued_at, lane, subject, header, purge, again, bundle, coalesce(part, 0),
				coalesce(body, (SELECT data FROM parts WHERE (bundle, number) = (o.bundle, o.part) AND length(data) < 16384))
			FROM outbox o WHERE lane <> ALL ($1) ORDER BY id LIMIT $2`,
			slices.AppendSeq([]string{}, maps.Keys(t.busy)), relayBatch).Query(func(rows pgx.Rows) error {
			next, err = pgx.CollectRows(rows, scanOutboxRow)
			return err
		})
	}
	bounded, cancel := context.WithTimeout(ctx, t.ledger.options.Lease)
	defer cancel()
	if err := t.ledger.control.SendBatch(bounded, batch).Close(); err != nil {
		return nil, err
	}
	t.deleted += len(t.published)
	t.published = nil
	if t.deleted >= vacuumRows {
		t.deleted = 0
		t.lanes.Go(func() { t.vacuum(ctx) })
	}
	return next, nil
}

// vacuum does not wait for autovacuum's next minute, since each read of a queue passes all of its dead rows.
func (t *term) vacuum(ctx context.Context) {
	if _, err := t.ledger.short.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) outbox, jobs, bookmark`); err != nil {
		t.ledger.log.Debug().Err(err).Msg("cannot vacuum the queues")
	}
}

func scanOutboxRow(source pgx.CollectableRow) (row outboxRow, err error) {
	var header []byte
	err = source.Scan(&row.id, &row.queuedAt, &row.Lane, &row.Subject, &header, &row.purge, &row.Again, &row.bundle, &row.part, &row.Body)
	if err == nil && header != nil {
		err = json.Unmarshal(header, &row.Header)
	}
	return row, err
}

func (row *outboxRow) isPart() bool { return row.bundle != nil }

// isLarge reports a part whose body was not read with its row.
func (row *outboxRow) isLarge() bool { return row.isPart() && row.Body == nil }

// byLane keeps the order within each lane, and puts the oldest lane first.
func byLane(rows []outboxRow) (lanes [][]outboxRow) {
	place := map[string]int{}
	for _, row := range rows {
		at, seen := place[row.Lane]
		if !seen {
			at = len(lanes)
			lanes = append(lanes, nil)
			place[row.Lane] = at
		}
		lanes[at] = append(lanes[at], row)
	}
	return lanes
}
