package tabular

import (
	"fmt"
	"os"
)

// Scratch is a temporary file that has no name where the system allows that, so
// that even a killed process leaves no record on disk.
type Scratch struct{ *os.File }

// NewScratch creates an empty one.
func NewScratch() (Scratch, error) {
	file, err := os.CreateTemp("", "datacall-")
	if err != nil {
		return Scratch{}, fmt.Errorf("the work needs a temporary file (see TMPDIR): %w", err)
	}
	_ = os.Remove(file.Name()) // Where this fails, Close does it.
	return Scratch{file}, nil
}

// Close removes the file.
func (s Scratch) Close() error {
	err := s.File.Close()
	_ = os.Remove(s.Name()) // It is usually gone already.
	return err
}
