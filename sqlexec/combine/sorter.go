package combine

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/datacall/datacall/sqlexec/tempfile"
)

const (
	// runBytes is how much is sorted in memory at a time.
	runBytes = 32 << 20
	// blockBytes is how much of each run is in memory while they are merged.
	blockBytes = 64 << 10
	// A record is the lengths of its key and its value, and then those two.
	headerBytes = 8
)

type record []byte

func (r record) keyEnd() int   { return headerBytes + int(binary.LittleEndian.Uint32(r)) }
func (r record) size() int     { return r.keyEnd() + int(binary.LittleEndian.Uint32(r[4:])) }
func (r record) key() []byte   { return r[headerBytes:r.keyEnd()] }
func (r record) value() []byte { return r[r.keyEnd():r.size()] }

// sorter orders records by key. Past its limit, it writes sorted runs to a temporary file and merges them.
type sorter struct {
	limit int
	// held are the records that are in no run yet, and starts says where each begins.
	held   []byte
	starts []uint32

	file tempfile.File
	runs []*io.SectionReader
	end  int64
}

func (s *sorter) add(key, value []byte) error {
	s.starts = append(s.starts, uint32(len(s.held)))
	s.held = binary.LittleEndian.AppendUint32(s.held, uint32(len(key)))
	s.held = binary.LittleEndian.AppendUint32(s.held, uint32(len(value)))
	s.held = append(append(s.held, key...), value...)
	if len(s.held) < s.limit {
		return nil
	}
	return s.writeRun()
}

func (s *sorter) eachHeld(yield func(record) error) error {
	slices.SortFunc(s.starts, func(a, b uint32) int { return bytes.Compare(record(s.held[a:]).key(), record(s.held[b:]).key()) })
	for _, start := range s.starts {
		r := record(s.held[start:])
		if err := yield(r[:r.size()]); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) writeRun() (err error) {
	if s.file.File == nil {
		s.file, err = tempfile.New()
		if err != nil {
			return err
		}
	}
	out := s2.NewWriter(s.file, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	err = s.eachHeld(func(r record) error {
		_, err := out.Write(r)
		return err
	})
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	start := s.end
	s.end, err = s.file.Seek(0, io.SeekCurrent)
	s.runs = append(s.runs, io.NewSectionReader(s.file, start, s.end-start))
	s.held, s.starts = s.held[:0], s.starts[:0]
	return err
}

// each yields every record in order. A record is valid only during the call.
func (s *sorter) each(yield func(record) error) error {
	if len(s.runs) == 0 {
		return s.eachHeld(yield)
	}
	if len(s.held) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.held, s.starts = nil, nil

	var open cursors
	for _, run := range s.runs {
		c := &cursor{in: bufio.NewReader(s2.NewReader(run, s2.ReaderMaxBlockSize(blockBytes)))}
		if err := c.advance(); err != nil {
			return err
		}
		heap.Push(&open, c)
	}
	for len(open) > 0 {
		if err := yield(open[0].current); err != nil {
			return err
		}
		err := open[0].advance()
		switch {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.file.File != nil {
		s.file.Close()
	}
}

// cursor reads one run.
type cursor struct {
	in      *bufio.Reader
	current record
}

func (c *cursor) advance() error {
	header, err := c.in.Peek(headerBytes)
	if err != nil {
		return err
	}
	size := record(header).size()
	c.current = slices.Grow(c.current[:0], size)[:size]
	_, err = io.ReadFull(c.in, c.current)
	return err
}

// cursors is a heap, with the least key first.
type cursors []*cursor

func (h *cursors) Len() int { return len(*h) }
func (h *cursors) Less(i, j int) bool {
	return bytes.Compare((*h)[i].current.key(), (*h)[j].current.key()) < 0
}
func (h *cursors) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *cursors) Push(c any)    { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
