package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/script"
)

type runCommand struct {
	Pattern patternFlags `embed:""`
	Output  resultFlags  `embed:""`
}

// Run goes through pages, as a call does: what it prints is what would leave,
// and nothing is printed of a run that fails or starts over.
func (c *runCommand) Run(a *app) error {
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return err
	}
	if err := script.CheckArguments(pattern, arguments); err != nil {
		return err
	}
	config := a.config.Sandbox()
	config.RehearsalURL = ""
	sandbox, err := a.sandbox(config, "pattern_url")
	if err != nil {
		return err
	}
	pages := new(spool)
	defer pages.close()
	pager := messages.NewPager(pattern.Results, pages)
	outcome, runErr := sandbox.Run(a.ctx, pattern, arguments, pager)
	sets, err := pager.Finish()
	if passing, ok := errors.AsType[*sqlexec.PassingError](runErr); ok {
		return fmt.Errorf("%w, so another try may succeed: %w", passing, passing.Cause)
	} else if runErr != nil {
		return runErr
	} else if err != nil {
		return err
	}
	for _, record := range outcome.Excluded {
		note("excluded: %s %s: %s", record.Table, record.Key, record.Error)
	}
	return c.Output.print(a, &messages.Result{Sets: sets, Page: pages.page, Omissions: messages.Omissions{Excluded: len(outcome.Excluded)}})
}

func (a *app) sandbox(config sqlexec.Config, required ...string) (*sqlexec.Sandbox, error) {
	if err := a.config.Require(required...); err != nil {
		return nil, err
	}
	sandbox, err := sqlexec.Open(a.ctx, config)
	if err == nil {
		a.closers = append(a.closers, sandbox.Close)
	}
	return sandbox, err
}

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
