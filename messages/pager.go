package messages

import (
	"context"
	"errors"
	"unicode/utf8"
)

// ErrNotUTF8 reports a value that JSON could not carry unchanged.
var ErrNotUTF8 = errors.New("a result value is not valid UTF-8")

// PageStore keeps the pages of a result that is being made. A [Pager] never
// calls it from two goroutines at once.
type PageStore interface {
	// Put keeps a compressed page, and may hold on to data. Pages come in order.
	Put(number int, data []byte) error
	// Clear forgets every page.
	Clear() error
}

// Pager cuts rows into pages. It compresses and stores one page while the next
// fills, so it holds two pages at most. Call [Pager.Finish] even after an error.
type Pager struct {
	store PageStore
	specs []ResultSpec
	sets  []ResultSet

	open     []byte
	openRows int
	spare    []byte
	pages    int
	// lastSize is the last page's compressed size, and so the guess for the next.
	lastSize int
	// sealing is non-nil while a page is on its way to the store.
	sealing chan sealedPage
}

type sealedPage struct {
	set, size int
	info      PageInfo
	err       error
}

// NewPager returns a pager whose result sets are described by specs, in order.
func NewPager(specs []ResultSpec, store PageStore) *Pager {
	return &Pager{store: store, specs: specs}
}

// BeginSet starts the next result set.
func (p *Pager) BeginSet(columns []Column) error {
	if err := p.seal(); err != nil {
		return err
	}
	set := ResultSet{Columns: append([]Column{}, columns...), Pages: []PageInfo{}}
	if len(p.sets) < len(p.specs) {
		set.ResultSpec = p.specs[len(p.sets)]
		set.Explain = "" // A manifest describes rows, and has no room for SQL.
	}
	p.sets = append(p.sets, set)
	return nil
}

// Row adds a row to the current set; a nil value is null. After
// [ErrRowTooLarge] the row is left out and the pager can go on.
func (p *Pager) Row(values [][]byte) error {
	start := len(p.open)
	separator := byte(',')
	if start == 0 {
		separator = '['
	}
	p.open = AppendRow(append(p.open, separator), values)
	if len(p.open) < MaxPageBytes {
		p.openRows++
		return nil
	}
	tooLarge := len(p.open)-start >= MaxPageBytes
	p.open = p.open[:start]
	if tooLarge {
		return ErrRowTooLarge
	}
	if err := p.seal(); err != nil {
		return err
	}
	return p.Row(values)
}

// Restart forgets everything, for a run that starts over.
func (p *Pager) Restart() error {
	if err := p.Wait(); err != nil {
		return err
	}
	p.sets = nil
	p.open = p.open[:0]
	p.openRows = 0
	p.pages = 0
	return p.store.Clear()
}

// Finish stores the last page and describes the result.
func (p *Pager) Finish() ([]ResultSet, error) {
	if err := errors.Join(p.seal(), p.Wait()); err != nil {
		return nil, err
	}
	return append([]ResultSet{}, p.sets...), nil
}

func (p *Pager) seal() error {
	if p.openRows == 0 {
		return nil
	}
	if err := p.Wait(); err != nil {
		return err
	}
	p.pages++
	page := append(p.open, ']')
	number := p.pages
	lastSize := p.lastSize
	sealed := sealedPage{set: len(p.sets) - 1, info: PageInfo{Rows: p.openRows}}
	p.open = p.spare[:0]
	p.spare = page
	p.openRows = 0
	p.sealing = make(chan sealedPage, 1)
	go func(done chan<- sealedPage) {
		sealed.err = ErrNotUTF8
		if utf8.Valid(page) {
			data := compressor().EncodeAll(page, make([]byte, 0, min(len(page), lastSize+lastSize/8)+64))
			sealed.size = len(data)
			sealed.info.SHA256, sealed.err = DigestOf(data), p.store.Put(number, data)
		}
		done <- sealed
	}(p.sealing)
	return nil
}

// Wait returns once no page is on its way to the store. The store is not called again until the pager is.
func (p *Pager) Wait() error {
	if p.sealing == nil {
		return nil
	}
	sealed := <-p.sealing
	p.sealing, p.lastSize = nil, sealed.size
	set := &p.sets[sealed.set]
	set.Pages = append(set.Pages, sealed.info)
	set.Rows += int64(sealed.info.Rows)
	return sealed.err
}

// MemoryPages is a [PageStore] for a result that is known to fit in memory.
type MemoryPages [][]byte

// Put keeps a page.
func (m *MemoryPages) Put(_ int, data []byte) error {
	*m = append(*m, data)
	return nil
}

// Clear forgets every page.
func (m *MemoryPages) Clear() error {
	*m = nil
	return nil
}

// Page is the store's [PageSource].
func (m *MemoryPages) Page(_ context.Context, number int) ([]byte, error) { return (*m)[number-1], nil }
