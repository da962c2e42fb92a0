package tempfile

import "context"

// Pages keeps a result's pages in a temporary file. The zero value is ready for use, and must be closed.
type Pages struct {
	file File
	// ends are the pages' end offsets, after a leading zero.
	ends []int64
}

// Put keeps the next page.
func (p *Pages) Put(_ int, data []byte) (err error) {
	if p.file.File == nil {
		p.file, err = New()
		if err != nil {
			return err
		}
		p.ends = []int64{0}
	}
	end := p.ends[len(p.ends)-1]
	p.ends = append(p.ends, end+int64(len(data)))
	_, err = p.file.WriteAt(data, end)
	return err
}

// Clear forgets every page.
func (p *Pages) Clear() error {
	p.ends = []int64{0}
	return nil
}

// Page returns a page by its number, from 1. It is safe for concurrent use.
func (p *Pages) Page(_ context.Context, number int) ([]byte, error) {
	data := make([]byte, p.ends[number]-p.ends[number-1])
	_, err := p.file.ReadAt(data, p.ends[number-1])
	return data, err
}

// Close removes the file.
func (p *Pages) Close() {
	if p.file.File != nil {
		p.file.Close()
	}
}
