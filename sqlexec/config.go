package sqlexec

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/datacall/datacall/sqlexec/hds"
)

// Limits bound one run. A zero takes its value from [DefaultLimits], except that
// a zero Excluded beside other limits allows no record to be left out.
type Limits struct {
	// Time covers the whole run, the search for bad records included.
	Time time.Duration `yaml:"time"`
	// Rows, Bytes and Sets bound the result. Bytes counts the values as text.
	Rows  int64 `yaml:"rows"`
	Bytes int64 `yaml:"bytes"`
	Sets  int   `yaml:"sets"`
	// Excluded bounds the source records and oversized rows that a result may leave out.
	Excluded int `yaml:"excluded"`
	// ScratchBytes bounds the database's uncommitted tables and indexes while a
	// pattern has any. Postgres does not tell whose they are.
	ScratchBytes int64 `yaml:"scratch_bytes"`
	// WorkMem is Postgres's work_mem for a run, in bytes, which no statement may leave higher.
	WorkMem int64 `yaml:"work_mem"`
	// RehearsalTime is short because a rehearsal runs SQL that nobody has approved.
	RehearsalTime time.Duration `yaml:"rehearsal_time"`
}

// DefaultLimits suit a worker with no limits configured.
var DefaultLimits = Limits{
	Time:          time.Hour,
	Rows:          100_000_000,
	Bytes:         4 << 30,
	Sets:          1000,
	Excluded:      100,
	ScratchBytes:  32 << 30,
	WorkMem:       64 << 20,
	RehearsalTime: 10 * time.Second,
}

func (l Limits) orDefaults() Limits {
	if l == (Limits{}) {
		return DefaultLimits
	}
	l.Time = cmp.Or(l.Time, DefaultLimits.Time)
	l.Rows = cmp.Or(l.Rows, DefaultLimits.Rows)
	l.Bytes = cmp.Or(l.Bytes, DefaultLimits.Bytes)
	l.Sets = cmp.Or(l.Sets, DefaultLimits.Sets)
	l.ScratchBytes = cmp.Or(l.ScratchBytes, DefaultLimits.ScratchBytes)
	l.WorkMem = cmp.Or(l.WorkMem, DefaultLimits.WorkMem)
	l.RehearsalTime = cmp.Or(l.RehearsalTime, DefaultLimits.RehearsalTime)
	return l
}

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
	Limits  Limits
	// Concurrency is how many runs go at once, and how many rehearsals; the rest
	// wait. The default is 1.
	Concurrency int
}

func (c Config) orDefaults() Config {
	c.Schemas = cmp.Or(c.Schemas, hds.DefaultSchemas)
	c.Limits = c.Limits.orDefaults()
	c.Concurrency = cmp.Or(c.Concurrency, 1)
	return c
}

func (c Config) validate() error {
	switch l := c.Limits; {
	case c.PatternURL == "":
		return errors.New("the pattern role's URL is not set")
	case c.Concurrency < 1 || c.Concurrency > MaxConcurrency:
		return fmt.Errorf("concurrency is %d, and must be from 1 to %d", c.Concurrency, MaxConcurrency)
	case l.Time < 0, l.Rows < 0, l.Bytes < 0, l.Sets < 0, l.Excluded < 0, l.ScratchBytes < 0, l.RehearsalTime < 0:
		return errors.New("a limit cannot be negative")
	case l.WorkMem < 1<<20 || l.WorkMem > 1<<40:
		return fmt.Errorf("limits.work_mem is %d bytes, and must be from 1 MiB to 1 TiB", l.WorkMem)
	}
	return c.Schemas.Validate()
}
