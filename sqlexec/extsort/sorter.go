// Package extsort sorts more lines than fit in memory.
package extsort

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/sqlexec/tempfile"
)

const (
	// batchBytes is how much text is sorted at once. Two batches are in memory.
	batchBytes = 4 << 20
	// mergeBytes is shared by the readers of the sorted batches.
	mergeBytes = 4 << 20
)

// Sorter sorts one batch of lines into a temporary file while the next arrives. It must be closed.
type Sorter struct {
	compare        func(a, b []byte) int
	batchBytes     int
	arriving, full []byte
	lines          [][]byte
	sorting        errgroup.Group
	file           tempfile.File
	// sizes are those of the sorted batches, which follow each other in file.
	sizes []int64
}

// New returns a sorter that orders lines by compare, which is given them with their ends.
func New(compare func(a, b []byte) int) *Sorter {
	return &Sorter{compare: compare, batchBytes: batchBytes}
}

// Write takes any part of the text. Its last line must be ended.
func (s *Sorter) Write(text []byte) (int, error) {
	end := bytes.LastIndexByte(text, '\n') + 1
	s.arriving = append(s.arriving, text[:end]...)
	if end > 0 && len(s.arriving) >= s.batchBytes {
		if err := s.spill(); err != nil {
			return 0, err
		}
	}
	s.arriving = append(s.arriving, text[end:]...)
	return len(text), nil
}

func (s *Sorter) spill() (err error) {
	if err := s.sorting.Wait(); err != nil {
		return err
	}
	if s.file.File == nil {
		s.file, err = tempfile.New()
		if err != nil {
			return err
		}
	}
	s.sizes = append(s.sizes, int64(len(s.arriving)))
	s.full, s.arriving = s.arriving, s.full[:0]
	s.sorting.Go(func() error {
		out := bufio.NewWriterSize(s.file, 64<<10)
		for _, line := range s.sorted(s.full) {
			out.Write(line)
		}
		return out.Flush()
	})
	return nil
}

func (s *Sorter) sorted(batch []byte) [][]byte {
	s.lines = slices.AppendSeq(s.lines[:0], bytes.Lines(batch))
	slices.SortFunc(s.lines, s.compare)
	return s.lines
}

// Each gives yield all the lines, in order. A line is valid only during the call, which may change it.
func (s *Sorter) Each(yield func(line []byte) error) error {
	if len(s.sizes) == 0 {
		for _, line := range s.sorted(s.arriving) {
			if err := yield(line); err != nil {
				return err
			}
		}
		return nil
	}
	if err := cmp.Or(s.spill(), s.sorting.Wait()); err != nil {
		return err
	}
	batches := &sortedBatches{compare: s.compare}
	var offset int64
	for _, size := range s.sizes {
		lines := bufio.NewScanner(io.NewSectionReader(s.file, offset, size))
		lines.Buffer(make([]byte, mergeBytes/len(s.sizes)), int(size)+1)
		lines.Split(scanWholeLines)
		offset += size
		if lines.Scan() {
			batches.readers = append(batches.readers, lines)
		} else if err := lines.Err(); err != nil {
			return err
		}
	}
	return batches.merge(yield)
}

// Close removes the temporary file.
func (s *Sorter) Close() {
	_ = s.sorting.Wait() // Either Each has reported it, or the lines are not wanted.
	if s.file.File != nil {
		s.file.Close()
	}
}

// scanWholeLines keeps each line's end.
func scanWholeLines(text []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(text, '\n') + 1; end > 0 {
		return end, text[:end], nil
	}
	return 0, nil, nil
}

// sortedBatches is a heap, by the line that each is at.
type sortedBatches struct {
	readers []*bufio.Scanner
	compare func(a, b []byte) int
}

func (b *sortedBatches) Len() int { return len(b.readers) }

func (b *sortedBatches) Less(i, j int) bool {
	return b.compare(b.readers[i].Bytes(), b.readers[j].Bytes()) < 0
}

func (b *sortedBatches) Swap(i, j int) { b.readers[i], b.readers[j] = b.readers[j], b.readers[i] }

func (b *sortedBatches) Push(batch any) { b.readers = append(b.readers, batch.(*bufio.Scanner)) }

func (b *sortedBatches) Pop() any {
	last := b.readers[len(b.readers)-1]
	b.readers = b.readers[:len(b.readers)-1]
	return last
}

func (b *sortedBatches) merge(yield func(line []byte) error) error {
	heap.Init(b)
	for len(b.readers) > 0 {
		first := b.readers[0]
		if err := yield(first.Bytes()); err != nil {
			return err
		}
		if first.Scan() {
			heap.Fix(b, 0)
			continue
		}
		if err := first.Err(); err != nil {
			return err
		}
		heap.Pop(b)
	}
	return nil
}
