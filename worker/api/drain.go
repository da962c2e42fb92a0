package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/datacall/datacall/sqlexec/tempfile"
	"github.com/datacall/datacall/worker/model"
)

const (
	// readerPatience is how long, in all, a query waits for its reader. The rest of its answer then goes to a temporary file.
	readerPatience = time.Second
	// downloadPatience is how long a reader may take nothing before its download is broken off.
	downloadPatience = 10 * time.Minute
	// maxDownloads bounds the answers of queries that are on their way, and so their temporary files.
	maxDownloads = 64

	chunkBytes     = 64 << 10
	chunksInMemory = 16
)

// writeFunc writes a download.
type writeFunc func(ctx context.Context, w io.Writer) error

// drain runs queries at the database's pace and not at their readers', so that a reader who pauses keeps no connection and no lock.
type drain struct {
	queries, downloads *semaphore.Weighted
	patience           time.Duration
}

// newDrain leaves most of a pool's connections to loads and calls.
func newDrain(connections int) *drain {
	return &drain{
		queries: semaphore.NewWeighted(int64(max(1, connections/3))), downloads: semaphore.NewWeighted(maxDownloads),
		patience: readerPatience,
	}
}

// download is the answer of a query that holds a connection while it writes.
func (d *drain) download(contentType string, query writeFunc) (*download, error) {
	return &download{contentType, func(ctx context.Context, w io.Writer) error { return d.copy(ctx, w, query) }}, nil
}

func (d *drain) copy(ctx context.Context, w io.Writer, query writeFunc) error {
	if !d.downloads.TryAcquire(1) {
		return model.TooManyRequests("%d downloads are under way on this worker: try again when one has ended", maxDownloads)
	}
	defer d.downloads.Release(1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer := &backlog{chunks: make(chan []byte, chunksInMemory), patience: d.patience}
	defer answer.close()
	var queryErr, writeErr error
	go func() {
		defer close(answer.chunks)
		queryErr = d.run(ctx, answer, query)
	}()
	for chunk := range answer.chunks {
		if writeErr == nil {
			_, writeErr = w.Write(chunk)
		}
		if writeErr != nil {
			cancel()
		}
	}
	if err := cmp.Or(writeErr, queryErr); err != nil || answer.rest == nil {
		return err
	}
	_, err := io.Copy(w, io.NewSectionReader(answer.rest, 0, math.MaxInt64))
	return err
}

// run recovers, as net/http would have on the request's own goroutine.
func (d *drain) run(ctx context.Context, answer *backlog, query writeFunc) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := d.queries.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.queries.Release(1)
	out := bufio.NewWriterSize(answer, chunkBytes)
	if err := query(ctx, out); err != nil {
		return err
	}
	return out.Flush()
}

// backlog is what a query has written and its reader has not taken: first chunks, and then rest.
type backlog struct {
	chunks chan []byte
	rest   *tempfile.File
	// patience is how much longer a write may wait for room among the chunks.
	patience time.Duration
}

func (b *backlog) Write(data []byte) (int, error) {
	if b.rest == nil && b.offer(bytes.Clone(data)) {
		return len(data), nil
	}
	if b.rest == nil {
		file, err := tempfile.New()
		if err != nil {
			return 0, err
		}
		b.rest = &file
	}
	return b.rest.Write(data)
}

func (b *backlog) offer(chunk []byte) (taken bool) {
	if len(b.chunks) < cap(b.chunks) {
		b.chunks <- chunk
		return true
	}
	began := time.Now()
	select {
	case b.chunks <- chunk:
		b.patience -= time.Since(began)
		return true
	case <-time.After(b.patience):
		return false
	}
}

func (b *backlog) close() {
	if b.rest != nil {
		b.rest.Close()
	}
}
