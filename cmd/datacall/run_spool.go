package main

import (
	"context"
	"errors"
	"os"
)

// spool keeps pages in a temporary file.
type spool struct {
	file *os.File
	// ends are the pages' end offsets, after a leading zero.
	ends []int64
}

func (s *spool) Put(_ int, data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "datacall-result-"); err != nil {
			return err
		}
		// Where an open file can lose its name, a killed run leaves no rows behind.
		_ = os.Remove(s.file.Name())
		s.ends = []int64{0}
	}
	end := s.ends[len(s.ends)-1]
	s.ends = append(s.ends, end+int64(len(data)))
	_, err = s.file.WriteAt(data, end)
	return err
}

func (s *spool) Clear() error {
	s.ends = []int64{0}
	return nil
}

func (s *spool) page(_ context.Context, number int) ([]byte, error) {
	data := make([]byte, s.ends[number]-s.ends[number-1])
	_, err := s.file.ReadAt(data, s.ends[number-1])
	return data, err
}

func (s *spool) close() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name()))
	}
}
