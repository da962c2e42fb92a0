package sqlexec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/session"
)

// MaxConcurrency is as many backends as one heartbeat can name.
const MaxConcurrency = 100

// Config says where and how patterns run. The URLs must reach Postgres directly,
// not through a pooler.
type Config struct {
	PatternURL string
	// RehearsalURL is needed only for [Sandbox.Rehearse].
	RehearsalURL string
	// WorkerURL reads the carrier's own edits and nil periods, the state of the
	// tables, and the keys of excluded records, which without it are named by their
	// location. If its role is a member of the other two, it also ends a pattern
	// that defends itself by ending its own role's sessions.
	WorkerURL string
	// RowFilters are the tables whose row-level security is meant to hide records from patterns.
	RowFilters []string
	// Org replaces @org in a pattern.
	Org string
	// Schemas default to [hds.DefaultSchemas].
	Schemas hds.Schemas
	Limits  session.Limits
	// Concurrency is how many runs go at once, and how many rehearsals; the rest
	// wait. The default is 1.
	Concurrency int
}

func (c Config) orDefaults() Config {
	c.Schemas = cmp.Or(c.Schemas, hds.DefaultSchemas)
	c.Limits = c.Limits.OrDefaults()
	c.Concurrency = cmp.Or(c.Concurrency, 1)
	return c
}

func (c Config) validate() error {
	switch l := c.Limits; {
	case c.PatternURL == "":
		return errors.New("the pattern role's URL is not set")
	case c.Concurrency < 1 || c.Concurrency > MaxConcurrency:
		return fmt.Errorf("concurrency is %d, and must be from 1 to %d", c.Concurrency, MaxConcurrency)
	case l.Time < 0, l.Rows < 0, l.Bytes < 0, l.Sets < 0, l.Excluded < 0, l.ScratchBytes < 0, l.RehearsalTime < 0, l.DisclosureTime < 0:
		return errors.New("a limit cannot be negative")
	case l.WorkMem < 1<<20 || l.WorkMem > 1<<40:
		return fmt.Errorf("limits.work_mem is %d bytes, and must be from 1 MiB to 1 TiB", l.WorkMem)
	}
	return c.Schemas.Validate()
}
