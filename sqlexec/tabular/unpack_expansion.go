package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// A file may unpack to freeExpansionBytes plus maxExpansion times its size.
const (
	freeExpansionBytes = 256 << 20
	maxExpansion       = 200
)

var errExpansion = fmt.Errorf("the file unpacks to more than %d times its size: load it unpacked, or a workbook as CSV", maxExpansion)

// An expansion counts what is unpacked against the size of the upload.
type expansion struct {
	inflated io.Reader
	upload   *upload
}

func (e expansion) Read(p []byte) (int, error) {
	n, err := e.inflated.Read(p)
	if err := e.upload.expand(int64(n)); err != nil {
		return 0, err
	}
	return n, err
}

// expand counts bytes that the file stands for.
func (u *upload) expand(size int64) error {
	u.unpacked += size
	if u.unpacked > u.mostUnpacked() {
		return errExpansion
	}
	return nil
}

func (u *upload) mostUnpacked() int64 { return freeExpansionBytes + maxExpansion*u.received }

func (u *upload) gunzip(stream io.Reader) (io.Reader, error) {
	var tried bytes.Buffer
	if err := u.tryExpansion(io.TeeReader(stream, &tried), &tried); err != nil {
		return nil, err
	}
	inflated, err := gzip.NewReader(io.MultiReader(&tried, stream))
	return expansion{inflated, u}, err
}

// tryExpansion refuses a gzip file that unpacks to too much, before any record is loaded. It unpacks the file's
// start, and keeps going only while that grows too fast. Other faults are left for the real read to report.
func (u *upload) tryExpansion(packed io.Reader, tried *bytes.Buffer) error {
	const stepBytes, maxTriedBytes = 1 << 20, 8 << 20
	inflated, err := gzip.NewReader(packed)
	for size := int64(stepBytes); err == nil && tried.Len() < maxTriedBytes; size += stepBytes {
		if _, err = io.CopyN(io.Discard, inflated, stepBytes); err != nil || size < maxExpansion*int64(tried.Len()) {
			break
		}
		if u.unpacked+size > u.mostUnpacked() {
			return errExpansion
		}
	}
	if errors.Is(err, errExpansion) {
		return err
	}
	return nil
}
