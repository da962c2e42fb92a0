// Package source reads what feeds are filled from: the files of a folder, and
// the rows of a query in Postgres, MySQL or MariaDB, SQL Server or Oracle.
//
// Its errors are [client.Unavailable] ones: the source may do better next time.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/worker/client"
)

// Folder is a directory that no pattern or symbolic link leads out of.
type Folder string

// File is a file of a folder, as it was when it was listed.
type File struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Stamp changes when the file does.
func (f File) Stamp() string { return fmt.Sprintf("%q %d %d", f.Name, f.Size, f.Modified.UnixMicro()) }

func unavailable(err error) error { return client.Unavailable("the source cannot be read: %v", err) }

// unfinished reports the names that files have while they are being sent or edited.
func unfinished(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") ||
		slices.Contains([]string{".tmp", ".part", ".filepart"}, path.Ext(base))
}

// List returns the finished files that match a pattern, by name.
func (f Folder) List(pattern string) ([]File, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, unavailable(err)
	}
	defer root.Close()
	names, err := fs.Glob(root.FS(), cmp.Or(pattern, "*"))
	if err != nil {
		return nil, unavailable(err)
	}
	var files []File
	for _, name := range slices.DeleteFunc(names, unfinished) {
		if info, err := root.Stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, File{Name: name, Size: info.Size(), Modified: info.ModTime()})
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unavailable(err)
		}
	}
	return files, nil
}

// wholeOrUnreadable are the extensions of files whose reader notices that they are cut.
var wholeOrUnreadable = []string{".gz", ".zip", ".xlsx", ".xml"}

// StopsWithinALine reports a text file that does not end in a line feed or another control character.
// A transfer that has stalled nearly always leaves one, since it writes whole blocks.
// It is false for a file that cannot be read, so that its run is made and records why.
func (f Folder) StopsWithinALine(listed File) bool {
	if slices.Contains(wholeOrUnreadable, strings.ToLower(path.Ext(listed.Name))) {
		return false
	}
	file, err := os.OpenInRoot(string(f), listed.Name)
	if err != nil {
		return false
	}
	defer file.Close()
	last := make([]byte, 1)
	_, err = file.ReadAt(last, listed.Size-1)
	return err == nil && last[0] >= ' '
}

// Open returns a reader that fails at its end if the file is no longer as it was listed.
func (f Folder) Open(listed File) (io.ReadCloser, error) {
	file, err := os.OpenInRoot(string(f), listed.Name)
	if err != nil {
		return nil, unavailable(err)
	}
	return &steadyFile{file: file, listed: listed}, nil
}

type steadyFile struct {
	file   *os.File
	listed File
}

func (s *steadyFile) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	info, statErr := s.file.Stat()
	unchanged := statErr == nil && info.Size() == s.listed.Size && info.ModTime().Equal(s.listed.Modified)
	if !unchanged {
		return n, client.Unavailable("the file changed while it was being read")
	}
	return n, err
}

func (s *steadyFile) Close() error { return s.file.Close() }
