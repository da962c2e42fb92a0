// Package resultfile keeps a result in a temporary file, as the pages that would leave.
package resultfile

import (
	"context"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tempfile"
)

// File is a sink for a run, or for any other rows. It must be closed.
type File struct {
	*messages.Pager
	pages *pages
}

// New returns an empty file for the result sets that specs describe.
func New(specs []messages.ResultSpec) *File {
	kept := &pages{ends: []int64{0}}
	return &File{Pager: messages.NewPager(specs, kept), pages: kept}
}

// Err is set if the file could not be written, which is no fault of the run that then failed.
func (f *File) Err() error {
	_, _ = f.Finish() // A page may still be on its way.
	return f.pages.err
}

// Result ends the writing. What it returns can be read until the file is closed.
func (f *File) Result() (*messages.Result, error) {
	sets, err := f.Finish()
	return &messages.Result{Sets: sets, Page: f.pages.page}, err
}

// Close removes the file.
func (f *File) Close() {
	_, _ = f.Finish() // A page may still be on its way.
	if f.pages.file.File != nil {
		f.pages.file.Close()
	}
}

type pages struct {
	file tempfile.File
	// ends are the pages' end offsets, after a leading zero.
	ends []int64
	err  error
}

func (p *pages) Put(_ int, data []byte) error {
	if p.err == nil {
		p.err = p.write(data)
	}
	return p.err
}

func (p *pages) write(data []byte) (err error) {
	if p.file.File == nil {
		p.file, err = tempfile.New()
		if err != nil {
			return err
		}
	}
	end := p.ends[len(p.ends)-1]
	p.ends = append(p.ends, end+int64(len(data)))
	_, err = p.file.WriteAt(data, end)
	return err
}

func (p *pages) Clear() error {
	p.ends = p.ends[:1]
	return nil
}

func (p *pages) page(_ context.Context, number int) ([]byte, error) {
	data := make([]byte, p.ends[number]-p.ends[number-1])
	_, err := p.file.ReadAt(data, p.ends[number-1])
	return data, err
}
