package lines

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// matcher finds the lines of one batch of records.
type matcher struct {
	conn *pgx.Conn
	// writes has the latest first.
	writes []*write
	shapes []*shape
	taken  takenLines

	records []record
	// found counts the records that have their load, and writers remembers [matcher.writersOf].
	found   int
	writers map[uint32][]*write
}

// entry is a row that a write left, with the place at which it is stored.
type entry struct {
	*write
	part, place int
	line        int64
}

// takenLines has, by write and part, a bit for each line that a record has been given. Only rows that may be alike need it.
type takenLines map[[2]int64]*[partRows / 64]uint64

func (t takenLines) has(e entry) bool {
	bits := t[[2]int64{e.ID, int64(e.part)}]
	return bits != nil && bits[e.place/64]&(1<<(e.place%64)) != 0
}

func (t takenLines) add(e entry) {
	id := [2]int64{e.ID, int64(e.part)}
	if t[id] == nil {
		t[id] = new([partRows / 64]uint64)
	}
	t[id][e.place/64] |= 1 << (e.place % 64)
}

// match goes from the latest write back, since a row that two writes gave the same values is the later one's.
func (m *matcher) match(ctx context.Context) error {
	m.writers = map[uint32][]*write{}
	for _, w := range m.writes {
		s := m.shapeOf(w)
		if !w.HasLines || s == nil || m.found == len(m.records) {
			continue
		}
		if err := m.matchWrite(ctx, w, s); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) matchWrite(ctx context.Context, w *write, s *shape) error {
	rows, _ := m.conn.Query(ctx, `SELECT part, fingerprints, lines FROM `+linesTable+`
		WHERE write = $1 AND first_serial <= $3 AND last_serial >= $2 ORDER BY part`, w.ID, s.lowest, s.highest)
	var part int
	var fingerprints, packed pgtype.DriverBytes
	// Rows that differ only in what the fingerprints leave out cannot be given their lines.
	mayConfuse := !w.Whole && !w.tellsRowsApart()
	sightings, resume := map[int32]int{}, map[int32]int32{}
	_, err := pgx.ForEachRow(rows, []any{&part, &fingerprints, &packed}, func() error {
		lines, err := unpackLines(packed, len(fingerprints)/fingerprintBytes)
		for place, line := range lines {
			first := s.first[binary.LittleEndian.Uint64(fingerprints[place*fingerprintBytes:])]
			if first == 0 {
				continue
			}
			m.offer(entry{write: w, part: part, place: place, line: line}, s, first, resume)
			if mayConfuse {
				sightings[first]++
			}
		}
		return err
	})
	for first, count := range sightings {
		for at := first; at != 0 && count > 1; at = s.next[at-1] {
			if r := &m.records[at-1]; r.Load == w.Run {
				r.Line = 0
			}
		}
	}
	return err
}

// offer gives an entry to the first record with its fingerprint that it can have come from.
// resume has where the write's last offer to such records stopped, so that many alike do not take quadratic time.
func (m *matcher) offer(e entry, s *shape, first int32, resume map[int32]int32) {
	if !e.tellsRowsApart() && m.taken.has(e) {
		return
	}
	for at := cmp.Or(resume[first], first); at != 0; at = s.next[at-1] {
		r := &m.records[at-1]
		if at != first {
			resume[first] = at
		}
		writers := m.writersOf(r.xmin)
		bySQL := len(writers) == 0 && e.knowsXmins()
		if r.Load != 0 || !e.tellsRowsApart() && (bySQL || belongsElsewhere(e.write, writers)) {
			continue
		}
		r.Load, r.Changed = e.Run, bySQL
		// Values that the fingerprint leaves out are known to stand only if a run wrote the row last.
		if !bySQL && (e.Whole || len(writers) > 0) {
			r.Line = e.line
		}
		if !e.tellsRowsApart() {
			m.taken.add(e)
		}
		m.found++
		return
	}
}

// writersOf lists the writes that may have left a row with this xmin. With none, plain SQL or a restore did.
func (m *matcher) writersOf(xmin uint32) []*write {
	writers, known := m.writers[xmin]
	if !known {
		writers = slices.DeleteFunc(slices.Clone(m.writes), func(w *write) bool { return !w.left(xmin) })
		m.writers[xmin] = writers
	}
	return writers
}

// belongsElsewhere reports a row that another write has a line for. One that an undo put back can be any write's.
func belongsElsewhere(w *write, writers []*write) bool {
	hasLines := func(other *write) bool { return other.HasLines }
	return !slices.Contains(writers, w) && slices.ContainsFunc(writers, hasLines)
}

// writtenBySQLSince reports that a run is known not to be the last to have written a record, nor any other run.
func (m *matcher) writtenBySQLSince(run int64, r *record) bool {
	knows := func(w *write) bool { return w.Run == run && w.knowsXmins() }
	return len(m.writersOf(r.xmin)) == 0 && slices.ContainsFunc(m.writes, knows)
}
