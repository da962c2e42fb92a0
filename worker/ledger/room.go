package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
)

// room shares out the stream's free bytes. A bundle is begun only if all of it
// will fit, since half of one would fill the stream and stop every other lane.
type room struct {
	mu sync.Mutex
	// promised is what each lane that is in mid-bundle had left to send when it last asked.
	promised map[string]int64
	// released adds up the promises that have ended.
	released int64
}

// mark is to be taken before the stream's free bytes are read, and given to [room.promise].
func (r *room) mark() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.released
}

// promise reports whether need bytes of the free ones are now the lane's. A bundle
// that was finished since mark may have been stored after free was read, so it still counts.
func (r *room) promise(lane string, need, free, mark int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	free -= r.released - mark
	delete(r.promised, lane)
	for _, bytes := range r.promised {
		free -= bytes
	}
	if need > max(free, 0) {
		return false
	}
	r.promised[lane] = need
	return true
}

func (r *room) release(lane string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released += r.promised[lane]
	delete(r.promised, lane)
}

// needsAdmission is false for the few small parts that most bundles are, which are not worth a look at the stream.
func (l *lane) needsAdmission(row *outboxRow) bool {
	if !row.isPart() || *row.bundle == l.admitted {
		return false
	}
	return row.isLarge() || row.Again || row.part > maxFlight
}

// admit makes sure that the stream has room for the rest of the next row's bundle.
// Of one that is sent again, it drops the parts that are there already.
func (l *lane) admit(ctx context.Context) error {
	first := l.rows[0]
	prefix := strings.TrimSuffix(first.Subject, strconv.Itoa(first.part))
	var present map[string]uint64
	var err error
	if first.Again {
		present, err = l.publisher.Subjects(ctx, prefix+"*")
	}
	if err != nil {
		return err
	}
	mark := l.room.mark()
	stream, err := l.publisher.State(ctx)
	if err != nil {
		return err
	}
	var need int64
	err = l.ledger.short.QueryRow(ctx, `SELECT coalesce(sum(length(data) + $5), 0)
		FROM outbox o JOIN parts p ON (p.bundle, p.number) = (o.bundle, o.part)
		WHERE lane = $1 AND o.bundle = $2 AND id >= $3 AND subject <> ALL ($4)`,
		first.Lane, first.bundle, first.id, slices.AppendSeq([]string{}, maps.Keys(present)), messageOverhead).Scan(&need)
	if err != nil {
		return err
	}
	if !l.room.promise(first.Lane, need, stream.Capacity()-stream.Used, mark) {
		return fmt.Errorf("the out stream has no room for %s more of %s*: it holds %s of its %s", humanize.IBytes(uint64(need)),
			prefix, humanize.IBytes(uint64(stream.Used)), humanize.IBytes(uint64(stream.Limit)))
	}
	l.admitted = *first.bundle
	var missing []outboxRow
	for _, row := range l.rows {
		if present[row.Subject] > 0 {
			l.report.published = append(l.report.published, row.id)
		} else {
			missing = append(missing, row)
		}
	}
	l.rows = missing
	return nil
}

// makeRoom runs the pending purges ahead of their turn, since on a full stream
// they may be what the messages before them are waiting for. They run again in turn.
func (t *term) makeRoom(ctx context.Context) {
	if !t.makingRoom.TryLock() {
		return
	}
	defer t.makingRoom.Unlock()
	rows, _ := t.ledger.short.Query(ctx, `SELECT subject FROM outbox WHERE purge`)
	prefixes, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; err == nil && i < len(prefixes); i++ {
		err = t.publisher.Purge(ctx, prefixes[i])
	}
	if err != nil {
		t.ledger.log.Debug().Err(err).Msg("cannot purge ahead of turn")
	}
}
