package records

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"errors"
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

// sorter puts lines of COPY's text format in the order of [compareLines]. It sorts one batch into a temporary
// file while the next arrives, where Postgres would send no row before it had sorted them all, field by field.
type sorter struct {
	batchBytes     int
	arriving, full []byte
	lines          [][]byte
	sorting        errgroup.Group
	file           tempfile.File
	// sizes are those of the sorted batches, which follow each other in file.
	sizes []int64
}

// Write takes any part of the text.
func (s *sorter) Write(text []byte) (int, error) {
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

func (s *sorter) spill() (err error) {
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
	s.sorting.Go(func() error { return s.sortBatch(s.file, s.full) })
	return nil
}

func (s *sorter) sortBatch(w io.Writer, batch []byte) error {
	s.lines = slices.AppendSeq(s.lines[:0], bytes.Lines(batch))
	slices.SortFunc(s.lines, compareLines)
	out := bufio.NewWriterSize(w, min(len(batch), 64<<10))
	for _, line := range s.lines {
		out.Write(line)
	}
	return out.Flush()
}

// finish writes all the lines, in order.
func (s *sorter) finish(w io.Writer) error {
	if len(s.sizes) == 0 {
		return s.sortBatch(w, s.arriving)
	}
	if err := cmp.Or(s.spill(), s.sorting.Wait()); err != nil {
		return err
	}
	var batches sortedBatches
	var offset int64
	for _, size := range s.sizes {
		lines := bufio.NewScanner(io.NewSectionReader(s.file, offset, size))
		lines.Buffer(make([]byte, mergeBytes/len(s.sizes)), int(size)+1)
		lines.Split(scanWholeLines)
		offset += size
		if lines.Scan() {
			batches = append(batches, lines)
		} else if err := lines.Err(); err != nil {
			return err
		}
	}
	return batches.merge(w)
}

func (s *sorter) close() {
	_ = s.sorting.Wait() // Either finish has reported it, or the lines are not wanted.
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
type sortedBatches []*bufio.Scanner

func (b sortedBatches) Len() int           { return len(b) }
func (b sortedBatches) Less(i, j int) bool { return compareLines(b[i].Bytes(), b[j].Bytes()) < 0 }
func (b sortedBatches) Swap(i, j int)      { b[i], b[j] = b[j], b[i] }
func (b *sortedBatches) Push(batch any)    { *b = append(*b, batch.(*bufio.Scanner)) }

func (b *sortedBatches) Pop() any {
	last := (*b)[len(*b)-1]
	*b = (*b)[:len(*b)-1]
	return last
}

func (b sortedBatches) merge(w io.Writer) (err error) {
	for heap.Init(&b); len(b) > 0 && err == nil; {
		first := b[0]
		if _, err = w.Write(first.Bytes()); first.Scan() {
			heap.Fix(&b, 0)
		} else {
			err = errors.Join(err, first.Err())
			heap.Pop(&b)
		}
	}
	return err
}
