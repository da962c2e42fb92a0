package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

type devCommand struct {
	Dir      string `required:"" type:"path" placeholder:"DIR" help:"Where the data and the env file are kept."`
	Auto     bool   `help:"Open the approve, send and release gates, for this stack only."`
	NoWorker bool   `help:"Start no worker: run your own from the env file."`
}

func (c *devCommand) Run(a *app) (err error) {
	log, err := a.logger()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.Dir, "dev.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another `datacall dev` is using %s", c.Dir)
	}
	defer lock.Close()
	// The env file's presence says that the stack is ready.
	envFile := filepath.Join(c.Dir, "env")
	_ = os.Remove(envFile)

	s, err := startStack(a.ctx, c.Dir, a.config, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if c.Auto {
		s.config.DevAuto = messages.DigestOf([]byte(s.config.DatabaseURL))
	}
	if err := s.enrolOwnKey(a.ctx); err != nil {
		return err
	}
	if !c.NoWorker {
		if err := s.startWorker(a.ctx, log); err != nil {
			return err
		}
		a.config = s.config
		noteConsole(a)
	}
	if err := saveFile(envFile, s.writeEnv); err != nil {
		return err
	}
	defer os.Remove(envFile)
	note("Ready. In another shell:\n\n    . %s\n    datacall calls list\n\nCtrl-C stops it; the data stays in %s.", envFile, c.Dir)
	select {
	case <-a.ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// noteConsole does not fail the stack, whose own token may have been revoked.
func noteConsole(a *app) {
	err := report(
		a,
		func(api *client.Client) (*client.ConsoleLink, error) { return api.ConsoleLink(a.ctx) },
		func(link *client.ConsoleLink) {
			note("Review console (this link signs in once; `datacall console` prints another):\n\n    %s\n", link.URL)
		},
	)
	if err != nil {
		note("There is no link to the review console: %v", err)
	}
}

// writeEnv sets every variable each time, so that sourcing it undoes an earlier stack's.
// No value can hold a quote: all are ids, digests, and URLs with generated passwords.
func (s *stack) writeEnv(w io.Writer) error {
	c := s.config
	for _, variable := range [][2]string{
		{"ORG", c.Org}, {"NATS_URL", c.NATS.URL}, {"API_URL", c.API.URL}, {"TOKEN", c.Token}, {"ADMIN_URL", c.AdminURL},
		{"DATABASE_URL", c.DatabaseURL}, {"PATTERN_URL", c.PatternURL}, {"REHEARSAL_URL", c.RehearsalURL},
		{"API_LISTEN", c.API.Listen}, {"API_STANDBY", "true"}, {"DEV_AUTO", string(c.DevAuto)},
	} {
		if _, err := fmt.Fprintf(w, "export DATACALL_%s='%s'\n", variable[0], variable[1]); err != nil {
			return err
		}
	}
	return nil
}
