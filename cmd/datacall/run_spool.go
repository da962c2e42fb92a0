package main

import (
	"context"

	"github.com/datacall/datacall/sqlexec/tempfile"
)

// spool keeps pages in a temporary file.
type spool struct {
	file tempfile.File
	// ends are the pages' end offsets, after a leading zero.
	ends []int64
}

func (s *spool) Put(_ int, data []byte) (err error) {
	if s.file.File == nil {
		if s.file, err = tempfile.New(); err != nil {
			return err
		}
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
	if s.file.File != nil {
		s.file.Close()
	}
}
