package tabular

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

const (
	readBufferBytes = 64 << 10
	// maxLayers allows for a workbook in a zip archive that was gzipped.
	maxLayers   = 3
	maxZipBytes = 4 << 30
	// maxZipDirectoryBytes bounds the list of an archive's files, which is kept in memory.
	maxZipDirectoryBytes = 1 << 20
	// A file may unpack to freeExpansionBytes plus maxExpansion times its size.
	freeExpansionBytes = 256 << 20
	maxExpansion       = 200
)

var (
	gzipMagic = []byte("\x1f\x8b")
	zipMagic  = []byte("PK\x03\x04")
	oleMagic  = []byte("\xd0\xcf\x11\xe0")

	errExpansion = fmt.Errorf("the file unpacks to more than %d times its size: load it unpacked", maxExpansion)
)

// An upload is the file as it arrives, and what it takes to unpack it.
type upload struct {
	file io.Reader
	// fault is the error of file, if it failed.
	fault              error
	received, unpacked int64
	spools             []*os.File
}

func (u *upload) Read(p []byte) (int, error) {
	if u.fault != nil {
		return 0, u.fault
	}
	n, err := u.file.Read(p)
	if u.received += int64(n); err != nil && err != io.EOF {
		u.fault = err
	}
	return n, err
}

func (u *upload) close() error {
	var err error
	for _, spool := range u.spools {
		err = errors.Join(err, spool.Close())
	}
	u.spools = nil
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
		stream := bufio.NewReaderSize(layer, readBufferBytes)
		magic, err := peek(stream, len(zipMagic))
		switch {
		case err != nil:
			return content{}, err
		case len(magic) == 0:
			return content{}, errEmptyFile
		case bytes.HasPrefix(magic, oleMagic):
			return content{}, errors.New("the file is an old .xls workbook or has a password: save it as plain xlsx")
		case bytes.HasPrefix(magic, gzipMagic):
			inflated, err := gzip.NewReader(stream)
			if err != nil {
				return content{}, err
			}
			layer, name = expansion{inflated, u}, strings.TrimSuffix(strings.ToLower(name), ".gz")
		case bytes.HasPrefix(magic, zipMagic):
			archive, err := u.spool(stream)
			if err != nil {
				return content{}, err
			}
			if archive.find(workbookPath) != nil {
				return content{workbook: archive}, nil
			}
			if archive.find("[Content_Types].xml") != nil || archive.find("mimetype") != nil {
				return content{}, errors.New("the file is an office document of another kind: save it as xlsx or CSV")
			}
			if name, err = archive.choose(member); err != nil {
				return content{}, err
			}
			if layer, err = archive.open(name); err != nil {
				return content{}, err
			}
		default:
			return content{stream: stream, name: name}, nil
		}
	}
	return content{}, fmt.Errorf("the file is packed more than %d times over", maxLayers)
}

// peek returns the next n bytes, or all that there are.
func peek(stream *bufio.Reader, n int) ([]byte, error) {
	head, err := stream.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

// An expansion counts what is unpacked against the size of the upload.
type expansion struct {
	inflated io.Reader
	upload   *upload
}

func (e expansion) Read(p []byte) (int, error) {
	n, err := e.inflated.Read(p)
	if e.upload.unpacked += int64(n); e.upload.unpacked > freeExpansionBytes+maxExpansion*e.upload.received {
		return 0, errExpansion
	}
	return n, err
}

type archive struct {
	files  []*zip.File
	upload *upload
}

// spool copies a zip archive to disk, since its directory is at its end.
func (u *upload) spool(stream io.Reader) (*archive, error) {
	file, err := os.CreateTemp("", "datacall-*.zip")
	if err != nil {
		return nil, err
	}
	u.spools = append(u.spools, file)
	// Without a name, the records cannot outlast even a killed process.
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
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
		return nil, fmt.Errorf("%w or damaged: it starts as a zip archive or workbook, and does not end as one", ErrCutOff)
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
	if m.left -= len(p); m.left < 0 && !m.unlimited {
		return 0, errors.New("the zip archive holds too many files")
	}
	return m.file.ReadAt(p, offset)
}

func (a *archive) find(name string) *zip.File {
	if i := slices.IndexFunc(a.files, func(file *zip.File) bool { return file.Name == name }); i >= 0 {
		return a.files[i]
	}
	return nil
}

// open returns a reader that checks the file's checksum at its end. It holds
// nothing that needs closing.
func (a *archive) open(name string) (io.Reader, error) {
	const encrypted = 1
	file := a.find(name)
	if file == nil {
		return nil, fmt.Errorf("the archive has no file %q", name)
	}
	if file.Flags&encrypted != 0 {
		return nil, errors.New("the zip archive has a password: unpack it first")
	}
	inflated, err := file.Open()
	return expansion{inflated, a.upload}, err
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
		return "", &AmbiguousError{Reason: "the zip archive holds several files", Setting: "member", Choices: "one of " + listed(names)}
	case member != "":
		return "", fmt.Errorf("the zip archive has no member %q", member)
	}
	return "", errEmptyFile
}
