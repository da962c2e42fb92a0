package messages

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

// ErrCorrupt reports a result that does not match its manifest or signature.
var ErrCorrupt = errors.New("the result failed verification")

// PageSource returns a compressed page by its number.
type PageSource func(ctx context.Context, number int) ([]byte, error)

// Result reads rows from wherever the pages are kept.
type Result struct {
	Sets []ResultSet
	Omissions
	Coverage
	Page PageSource
}

// Result pairs the manifest with its pages.
func (m *Manifest) Result(pages PageSource) *Result {
	return &Result{Sets: m.Sets, Omissions: m.Omissions, Coverage: m.Coverage, Page: pages}
}

// PageCount is the number of pages in all sets.
func (r *Result) PageCount() int { return r.pagesBefore(len(r.Sets)) }

func (r *Result) pagesBefore(set int) int {
	count := 0
	for _, earlier := range r.Sets[:set] {
		count += len(earlier.Pages)
	}
	return count
}

// Rows calls yield for each row of Sets[set]. A value is nil for null, and is
// valid only during the call. No row of a page is yielded before that page's
// digest has been checked. Memory use is a few pages.
func (r *Result) Rows(ctx context.Context, set int, yield func(values [][]byte) error) error {
	const readAhead = 2
	described, first := r.Sets[set], r.pagesBefore(set)+1
	group, ctx := errgroup.WithContext(ctx)
	pages, spent := make(chan []byte, readAhead), make(chan []byte, readAhead+2)
	for range cap(spent) {
		spent <- nil
	}
	group.Go(func() error {
		defer close(pages)
		for i, info := range described.Pages {
			page, err := r.open(ctx, first+i, info, <-spent)
			if err != nil {
				return err
			}
			select {
			case pages <- page:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	var total int64
	group.Go(func() error {
		for i, info := range described.Pages {
			page, ok := <-pages
			if !ok {
				return nil
			}
			if err := scanPage(page, first+i, info.Rows, len(described.Columns), yield); err != nil {
				return err
			}
			total += int64(info.Rows)
			spent <- page
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if total != described.Rows {
		return fmt.Errorf("%w: set %d has %d rows, and its manifest says %d", ErrCorrupt, set+1, total, described.Rows)
	}
	return nil
}

// Verify reads the whole result and checks it against its description.
func (r *Result) Verify(ctx context.Context) error {
	for set := range r.Sets {
		if err := r.Rows(ctx, set, func([][]byte) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) open(ctx context.Context, number int, info PageInfo, buffer []byte) ([]byte, error) {
	data, err := r.Page(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("page %d: %w", number, err)
	}
	if DigestOf(data) != info.SHA256 {
		return nil, fmt.Errorf("%w: page %d does not have the digest in the manifest", ErrCorrupt, number)
	}
	page, err := decompressor().DecodeAll(data, buffer[:0])
	if err != nil || len(page) > MaxPageBytes || !utf8.Valid(page) {
		return nil, fmt.Errorf("%w: page %d is not zstd-compressed UTF-8 of at most %d bytes", ErrCorrupt, number, MaxPageBytes)
	}
	return page, nil
}

func scanPage(page []byte, number, rows, columns int, yield func([][]byte) error) error {
	seen := 0
	err := scanRows(page, func(values [][]byte) error {
		seen++
		if len(values) != columns {
			return errMalformedPage
		}
		return yield(values)
	})
	if errors.Is(err, errMalformedPage) || err == nil && seen != rows {
		return fmt.Errorf("%w: page %d is not %d rows of %d values", ErrCorrupt, number, rows, columns)
	}
	return err
}
