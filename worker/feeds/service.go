// Package feeds keeps named, versioned definitions of loads, and runs them on
// uploads, folders and databases, by hand or on a schedule.
//
// A [Definition] only configures the one write path: package loads does the
// run, and keeps its history, rejects and holds.
package feeds

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/datacall/datacall/worker/feeds/source"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/notify"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options are the settings for feeds. They name all that a definition can reach.
type Options struct {
	// Connections are database URLs, and Folders directories, by the names that definitions use.
	Connections map[string]string `yaml:"connections"`
	Folders     map[string]string `yaml:"folders"`
	// Threshold and RejectThreshold are for a feed that has none of its own.
	Threshold       loads.Threshold `yaml:"threshold"`
	RejectThreshold loads.Threshold `yaml:"reject_threshold"`
	// QuietTime is how long a file must have been left alone for a schedule to take it.
	QuietTime time.Duration `yaml:"settle"`
	// LateGrace is how long after its time a scheduled run may still succeed.
	LateGrace time.Duration `yaml:"late_grace"`
	// Concurrency bounds the scheduled runs on one worker.
	Concurrency int `yaml:"concurrency"`
}

// DefaultOptions are the settings that a configuration starts from.
var DefaultOptions = Options{
	Threshold: "25% and 10", RejectThreshold: "10% and 10", QuietTime: 5 * time.Second, LateGrace: time.Hour, Concurrency: 2,
}

// Check refuses wrong settings, without reaching anything.
func (o Options) Check() error {
	if err := cmp.Or(o.Threshold.Check(), o.RejectThreshold.Check()); err != nil {
		return fmt.Errorf("feeds.threshold and feeds.reject_threshold: %w", err)
	}
	if o.Concurrency < 1 || o.QuietTime < 0 || o.LateGrace < 0 {
		return errors.New("feeds.concurrency must be above zero, and feeds.settle and feeds.late_grace not below it")
	}
	for name, url := range o.Connections {
		if err := source.CheckURL(url); err != nil {
			return fmt.Errorf("feeds.connections.%s: %w", name, err)
		}
	}
	return nil
}

// Config is what a [Service] is made from.
type Config struct {
	Options Options
	// Grace is how long a scheduled run may go on once the worker is told to stop.
	Grace time.Duration

	Ledger   *ledger.Ledger
	Loads    *loads.Service
	Notifier *notify.Notifier
}

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	config Config
	ledger *ledger.Ledger
	loads  *loads.Service
}

// Open brings the tables of feeds up to date. The options must have been checked.
func Open(ctx context.Context, config Config) (*Service, error) {
	s := &Service{config: config, ledger: config.Ledger, loads: config.Loads}
	if err := s.ledger.Migrate(ctx, "feeds", migrations); err != nil {
		return nil, err
	}
	s.loads.OnEnd(s.ended)
	names, err := s.names(ctx)
	for _, name := range names {
		s.loads.Announce(name)
	}
	return s, err
}

func (s *Service) names(ctx context.Context) (names []string, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT array_agg(name) FROM feeds WHERE NOT removed`).Scan(&names)
	return names, err
}

const jobSchedule = "feed_schedule"

// Jobs are the kinds of job that feeds need a worker to run.
func (s *Service) Jobs() []ledger.Kind {
	return []ledger.Kind{
		{Name: jobSchedule, Concurrency: s.config.Options.Concurrency, Attempts: 3, Grace: s.config.Grace, Work: s.takeTurn,
			GiveUp: s.skipTurn},
	}
}
