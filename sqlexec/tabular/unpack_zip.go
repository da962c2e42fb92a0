package tabular

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tempfile"
)

const (
	maxZipBytes = 4 << 30
	// maxZipDirectoryBytes bounds the list of an archive's files, which is kept in memory.
	maxZipDirectoryBytes = 1 << 20
)

type archive struct {
	files  []*zip.File
	upload *upload
}

// spool copies a zip archive to disk, since its directory is at its end.
func (u *upload) spool(stream io.Reader) (*archive, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	u.closers = append(u.closers, file)
	size, err := io.Copy(file, io.LimitReader(stream, maxZipBytes+1))
	if err != nil {
		return nil, err
	}
	if size > maxZipBytes {
		return nil, fmt.Errorf("the zip archive is larger than %d GiB: use gzip", maxZipBytes>>30)
	}
	metered := &meteredFile{file: file, left: maxZipDirectoryBytes}
	directory, err := zip.NewReader(metered, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%w or damaged: it starts as a zip archive or workbook, and does not end as one", badinput.ErrCutOff)
	}
	if err != nil {
		return nil, err
	}
	metered.unlimited = true
	directory.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return &archive{files: directory.File, upload: u}, nil
}

// A meteredFile limits how much is read while an archive's directory is loaded.
type meteredFile struct {
	file      io.ReaderAt
	left      int
	unlimited bool
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.unlimited {
		return m.file.ReadAt(p, offset)
	}
	m.left -= len(p)
	if m.left < 0 {
		return 0, fmt.Errorf("the zip archive holds too many files: their list is larger than %d MiB", maxZipDirectoryBytes>>20)
	}
	return m.file.ReadAt(p, offset)
}

func (a *archive) open(name string) (io.Reader, error) {
	file := xlsx.Find(a.files, name)
	if file == nil {
		return nil, fmt.Errorf("the archive has no file %q", name)
	}
	return a.openFile(file)
}

// openFile returns a reader that checks the file's checksum at its end. It holds nothing that needs closing.
func (a *archive) openFile(file *zip.File) (io.Reader, error) {
	inflated, err := a.inflate(file)
	return expansion{inflated, a.upload}, err
}

func (a *archive) inflate(file *zip.File) (io.Reader, error) {
	const encrypted = 1
	if file.Flags&encrypted != 0 {
		return nil, errors.New("the zip archive has a password: unpack it first")
	}
	if file.UncompressedSize64 > uint64(a.upload.mostUnpacked()) {
		return nil, errExpansion
	}
	return file.Open()
}

// openAhead is openFile for a file that is read to its end. Another goroutine unpacks
// it meanwhile, until the upload is closed.
func (a *archive) openAhead(file *zip.File) (io.Reader, error) {
	const aheadBytes = 256 << 10
	inflated, err := a.inflate(file)
	if err != nil {
		return nil, err
	}
	unpacked, ahead := io.Pipe()
	a.upload.closers = append(a.upload.closers, unpacked)
	go func() {
		buffer := bufio.NewWriterSize(ahead, aheadBytes)
		_, err := buffer.ReadFrom(inflated)
		ahead.CloseWithError(cmp.Or(buffer.Flush(), err))
	}()
	return expansion{bufio.NewReaderSize(unpacked, aheadBytes), a.upload}, nil
}

// choose names the one file that holds the data, passing over what macOS adds.
func (a *archive) choose(member string) (string, error) {
	var names []string
	for _, file := range a.files {
		base := path.Base(file.Name)
		if file.FileInfo().IsDir() || strings.HasPrefix(base, ".") {
			continue
		}
		if member == "" || member == file.Name || member == base {
			names = append(names, file.Name)
		}
	}
	switch {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", &badinput.AmbiguousError{
			Reason:  "the zip archive holds several files",
			Setting: "member",
			Choices: "one of " + badinput.Listed(names),
		}
	case member != "":
		return "", fmt.Errorf("the zip archive has no member %q", member)
	}
	return "", errEmptyFile
}
