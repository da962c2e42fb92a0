// Package spool keeps the records of a bulk write in a temporary file, in blocks.
// A held run stores those blocks, so their layout is part of bulk.Format.
package spool

import (
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/datacall/datacall/sqlexec/tempfile"
)

// Spool keeps a write's records on disk. One goroutine adds blocks while another
// reads them, as often as it needs to.
type Spool struct {
	file tempfile.File
	// grown is signalled with each block, and at the end.
	grown   *sync.Cond
	extents []extent
	size    int64
	// end is io.EOF or the source's error, once there are no more blocks.
	end error
	// inspect sees each block before any reader does.
	inspect func(Block)
	tally
}

type extent struct {
	offset, before int64
	size           int
}

// tally is final once the spool has ended.
type tally struct {
	Records, Rejects int64
	// UnknownKeys counts the rejects that came without a row.
	UnknownKeys int64
	// Marks has each mark that some accepted record has, and BlankKey if any record has it.
	Marks Marks
	// Repeats has the numbers of the records that may repeat a key, up to one more than MaxRepeats.
	Repeats []int64
	// Keyless is set if an accepted record lacks its key.
	Keyless bool
}

// MaxRepeats bounds the list of the records that may repeat a key. With more, all records must be checked.
const MaxRepeats = 250_000

// New returns an empty spool, which passes each block to inspect as it is added.
func New(inspect func(Block)) (*Spool, error) {
	file, err := tempfile.New()
	return &Spool{file: file, grown: sync.NewCond(new(sync.Mutex)), inspect: inspect}, err
}

// Add appends a block of whole records.
func (s *Spool) Add(data []byte) error {
	if _, err := s.file.Write(data); err != nil {
		return err
	}
	added := extent{offset: s.size, before: s.Records, size: len(data)}
	s.size += int64(len(data))
	b := Block{Data: data, before: added.before}
	for r := range b.Records() {
		s.count(r)
	}
	s.inspect(b)
	s.announce(func() { s.extents = append(s.extents, added) })
	return nil
}

func (t *tally) count(r *Record) {
	t.Records++
	if r.Marks&Rejected != 0 {
		t.Rejects++
		t.Marks |= r.Marks & BlankKey
		if len(r.rowBytes) == 0 {
			t.UnknownKeys++
		}
		return
	}
	t.Marks |= r.Marks
	t.Keyless = t.Keyless || r.Marks&BlankKey != 0
	if r.Marks&MayRepeat != 0 && len(t.Repeats) <= MaxRepeats {
		t.Repeats = append(t.Repeats, r.Number)
	}
}

// Close removes the records from disk.
func (s *Spool) Close() { s.file.Close() }

// Finish says that there are no more blocks, and why if the source failed.
func (s *Spool) Finish(err error) {
	if err == nil {
		err = io.EOF
	}
	s.announce(func() { s.end = err })
}

func (s *Spool) announce(change func()) {
	s.grown.L.Lock()
	defer s.grown.L.Unlock()
	change()
	s.grown.Broadcast()
}

// await waits for a block, and returns the spool's end if there is to be none.
func (s *Spool) await(index int) (extent, error) {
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

// AwaitBlocks waits until there are this many blocks, or there are to be no more.
func (s *Spool) AwaitBlocks(count int) (ready int, ended bool) {
	s.grown.L.Lock()
	defer s.grown.L.Unlock()
	for len(s.extents) < count && s.end == nil {
		s.grown.Wait()
	}
	return len(s.extents), s.end != nil
}

// BlockOf is the index of the block that has a record, once the spool has ended.
func (s *Spool) BlockOf(record int64) int {
	return sort.Search(len(s.extents), func(i int) bool { return s.extents[i].before >= record }) - 1
}

// Cursor reads blocks in order.
type Cursor struct {
	Spool *Spool
	// Next is the index of the next block, and stop, unless zero, of the first that is not wanted.
	Next, Stop int
	buffer     []byte
}

// Read returns a block that is valid until the next read, or io.EOF.
func (c *Cursor) Read() (Block, error) {
	if c.Stop > 0 && c.Next == c.Stop {
		return Block{}, io.EOF
	}
	at, err := c.Spool.await(c.Next)
	if err != nil {
		return Block{}, err
	}
	c.Next++
	c.buffer = slices.Grow(c.buffer[:0], at.size)[:at.size]
	_, err = c.Spool.file.ReadAt(c.buffer, at.offset)
	return Block{Data: c.buffer, before: at.before}, err
}
