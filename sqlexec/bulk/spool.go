package bulk

import (
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/datacall/datacall/sqlexec/tempfile"
)

// spool keeps a write's records on disk. One goroutine adds blocks while another
// reads them, as often as it needs to.
type spool struct {
	file tempfile.File
	// grown is signalled with each block, and at the end.
	grown   *sync.Cond
	extents []extent
	size    int64
	// end is io.EOF or the source's error, once there are no more blocks.
	end error
	// inspect sees each block before any reader does.
	inspect func(block)
	tally
}

type extent struct {
	offset, before int64
	size           int
}

// tally is final once the spool has ended.
type tally struct {
	records, rejects int64
	// unknownKeys counts the rejects that came without a row.
	unknownKeys int64
	// marks has each mark that some accepted record has, and blankKey if any record has it.
	marks marks
	// repeats has the numbers of the records that may repeat a key, up to one more than maxListed.
	repeats []int64
	// keyless is set if an accepted record lacks its key.
	keyless bool
}

// maxListed bounds a list of records' numbers in a statement. With more, all records are checked.
const maxListed = 250_000

func newSpool(inspect func(block)) (*spool, error) {
	file, err := tempfile.New()
	return &spool{file: file, grown: sync.NewCond(new(sync.Mutex)), inspect: inspect}, err
}

func (s *spool) add(data []byte) error {
	if _, err := s.file.Write(data); err != nil {
		return err
	}
	added := extent{offset: s.size, before: s.records, size: len(data)}
	s.size += int64(len(data))
	b := block{data: data, before: added.before}
	for r := range b.records() {
		s.count(r)
	}
	s.inspect(b)
	s.announce(func() { s.extents = append(s.extents, added) })
	return nil
}

func (t *tally) count(r *record) {
	t.records++
	if r.marks&rejected != 0 {
		t.rejects++
		t.marks |= r.marks & blankKey
		if len(r.rowBytes) == 0 {
			t.unknownKeys++
		}
		return
	}
	t.marks |= r.marks
	t.keyless = t.keyless || r.marks&blankKey != 0
	if r.marks&mayRepeat != 0 && len(t.repeats) <= maxListed {
		t.repeats = append(t.repeats, r.number)
	}
}

// close removes the records from disk.
func (s *spool) close() { s.file.Close() }

// finish says that there are no more blocks, and why if the source failed.
func (s *spool) finish(err error) {
	if err == nil {
		err = io.EOF
	}
	s.announce(func() { s.end = err })
}

func (s *spool) announce(change func()) {
	s.grown.L.Lock()
	defer s.grown.L.Unlock()
	change()
	s.grown.Broadcast()
}

// await waits for a block, and returns the spool's end if there is to be none.
func (s *spool) await(index int) (extent, error) {
	s.grown.L.Lock()
	defer s.grown.L.Unlock()
	for index >= len(s.extents) && s.end == nil {
		s.grown.Wait()
	}
	if index >= len(s.extents) || s.end != nil && s.end != io.EOF { //nolint:errorlint // Only finish stores io.EOF itself.
		return extent{}, s.end
	}
	return s.extents[index], nil
}

// awaitBlocks waits until there are this many blocks, or there are to be no more.
func (s *spool) awaitBlocks(count int) (ready int, ended bool) {
	s.grown.L.Lock()
	defer s.grown.L.Unlock()
	for len(s.extents) < count && s.end == nil {
		s.grown.Wait()
	}
	return len(s.extents), s.end != nil
}

// blockOf is the index of the block that has a record, once the spool has ended.
func (s *spool) blockOf(record int64) int {
	return sort.Search(len(s.extents), func(i int) bool { return s.extents[i].before >= record }) - 1
}

// cursor reads blocks in order.
type cursor struct {
	spool *spool
	// next is the index of the next block, and stop, unless zero, of the first that is not wanted.
	next, stop int
	buffer     []byte
}

// read returns a block that is valid until the next read, or io.EOF.
func (c *cursor) read() (block, error) {
	if c.stop > 0 && c.next == c.stop {
		return block{}, io.EOF
	}
	at, err := c.spool.await(c.next)
	if err != nil {
		return block{}, err
	}
	c.next++
	c.buffer = slices.Grow(c.buffer[:0], at.size)[:at.size]
	_, err = c.spool.file.ReadAt(c.buffer, at.offset)
	return block{data: c.buffer, before: at.before}, err
}
