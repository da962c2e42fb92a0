package session

import (
	"cmp"
	"time"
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
	// DisclosureTime bounds the measurement of what a result discloses.
	DisclosureTime time.Duration `yaml:"disclosure_time"`
	// RehearsalTime is short because a rehearsal runs SQL that nobody has approved.
	RehearsalTime time.Duration `yaml:"rehearsal_time"`
}

// DefaultLimits suit a worker with no limits configured.
var DefaultLimits = Limits{
	Time:           time.Hour,
	Rows:           100_000_000,
	Bytes:          4 << 30,
	Sets:           1000,
	Excluded:       100,
	ScratchBytes:   32 << 30,
	WorkMem:        64 << 20,
	DisclosureTime: 10 * time.Minute,
	RehearsalTime:  10 * time.Second,
}

func (l Limits) OrDefaults() Limits {
	if l == (Limits{}) {
		return DefaultLimits
	}
	l.Time = cmp.Or(l.Time, DefaultLimits.Time)
	l.Rows = cmp.Or(l.Rows, DefaultLimits.Rows)
	l.Bytes = cmp.Or(l.Bytes, DefaultLimits.Bytes)
	l.Sets = cmp.Or(l.Sets, DefaultLimits.Sets)
	l.ScratchBytes = cmp.Or(l.ScratchBytes, DefaultLimits.ScratchBytes)
	l.WorkMem = cmp.Or(l.WorkMem, DefaultLimits.WorkMem)
	l.DisclosureTime = cmp.Or(l.DisclosureTime, DefaultLimits.DisclosureTime)
	l.RehearsalTime = cmp.Or(l.RehearsalTime, DefaultLimits.RehearsalTime)
	return l
}
