package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// maxLayers allows for a workbook in a zip archive that was gzipped.
const maxLayers = 3

var (
	gzipMagic = []byte("\x1f\x8b")
	zipMagic  = []byte("PK\x03\x04")
	oleMagic  = []byte("\xd0\xcf\x11\xe0")
)

// An upload is the file as it arrives, and what it takes to unpack it.
type upload struct {
	file io.Reader
	// fault is the error of file, if it failed.
	fault              error
	received, unpacked int64
	closers            []io.Closer
}

func (u *upload) Read(p []byte) (int, error) {
	if u.fault != nil {
		return 0, u.fault
	}
	n, err := u.file.Read(p)
	u.received += int64(n)
	if err != nil && err != io.EOF {
		u.fault = err
	}
	return n, err
}

func (u *upload) close() error {
	var err error
	for _, closer := range u.closers {
		err = errors.Join(err, closer.Close())
	}
	u.closers = nil
	return err
}

// content is an unpacked file: a workbook, or else a stream with its name.
type content struct {
	workbook *archive
	stream   *bufio.Reader
	name     string
}

func (u *upload) unpack(name, member string) (content, error) {
	var layer io.Reader = u
	for range maxLayers + 1 {
		stream := bufio.NewReaderSize(layer, chars.BufferBytes)
		magic, err := chars.Peek(stream, len(zipMagic))
		switch {
		case err != nil:
			return content{}, err
		case len(magic) == 0:
			return content{}, errEmptyFile
		case bytes.HasPrefix(magic, oleMagic):
			return content{}, errors.New("the file is an old .xls workbook or has a password: save it as plain xlsx")
		case bytes.HasPrefix(magic, gzipMagic):
			layer, err = u.gunzip(stream)
			if err != nil {
				return content{}, err
			}
			name = strings.TrimSuffix(strings.ToLower(name), ".gz")
		case bytes.HasPrefix(magic, zipMagic):
			archive, err := u.spool(stream)
			if err != nil {
				return content{}, err
			}
			if xlsx.IsWorkbook(archive.files) {
				return content{workbook: archive}, nil
			}
			if xlsx.Find(archive.files, "[Content_Types].xml") != nil || xlsx.Find(archive.files, "mimetype") != nil {
				return content{}, errors.New("the file is an office document of another kind: save it as xlsx or CSV")
			}
			name, err = archive.choose(member)
			if err != nil {
				return content{}, err
			}
			layer, err = archive.open(name)
			if err != nil {
				return content{}, err
			}
		default:
			return content{stream: stream, name: name}, nil
		}
	}
	return content{}, fmt.Errorf("the file is packed more than %d times over", maxLayers)
}
