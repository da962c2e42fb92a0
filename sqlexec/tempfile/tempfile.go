// Package tempfile makes the temporary files that hold records.
package tempfile

import (
	"fmt"
	"os"
)

// File is a temporary file that has no name where the system allows that, so
// that even a killed process leaves no record on disk.
type File struct{ *os.File }

// New creates an empty one.
func New() (File, error) {
	file, err := os.CreateTemp("", "datacall-")
	if err != nil {
		return File{}, fmt.Errorf("the work needs a temporary file (see TMPDIR): %w", err)
	}
	_ = os.Remove(file.Name()) // Where this fails, Close does it.
	return File{file}, nil
}

// Close removes the file.
func (s File) Close() error {
	err := s.File.Close()
	_ = os.Remove(s.Name()) // It is usually gone already.
	return err
}
