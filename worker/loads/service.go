// Package loads is what every write to the base schema shares: the run and its
// history, rejects, control totals, holds, undo, and the account of which loads
// a result was made from.
//
// [Service.Run] takes a source through a mapping and the bulk write path, and
// commits the rows and their record together. Code that changes tables in
// another way calls [Lock] and [Record]. Code that reads them for an answer
// starts at [QueueBasis].
package loads

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options are the settings for loads.
type Options struct {
	// Concurrency bounds the runs on one worker. Further ones wait.
	Concurrency int `yaml:"concurrency"`
	// Retention is how long a run's previews, closed rejects and earlier versions of rows are kept.
	Retention time.Duration `yaml:"retention"`
}

// DefaultOptions are the settings that a configuration starts from.
var DefaultOptions = Options{Concurrency: 4, Retention: 400 * 24 * time.Hour}

// Config is what a [Service] is made from.
type Config struct {
	Options     Options
	Schemas     hds.Schemas
	Expressions mapping.ExpressionRole
	// RowFilters names the tables whose row-level security is meant to hide rows from the worker.
	RowFilters []string
	// Lease is how long a run may give no sign of life.
	Lease  time.Duration
	Ledger *ledger.Ledger
	Log    zerolog.Logger
}

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	// Ended, if set before the first run, is called in the transaction in which
	// a run is applied, held, dropped or found to have failed.
	Ended func(ctx context.Context, tx *ledger.Tx, run *client.LoadRun) error

	config Config
	ledger *ledger.Ledger
	slots  *semaphore.Weighted
	// lifetime ends when the service is closed.
	lifetime context.Context
	close    context.CancelFunc
	runs     *prometheus.CounterVec
	records  *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

const (
	jobSweep     = "load_sweep"
	jobRetention = "load_retention"
)

// Open brings the tables of loads up to date.
func Open(ctx context.Context, config Config) (*Service, error) {
	if config.Options.Concurrency < 1 || config.Options.Retention <= 0 {
		return nil, errors.New("loads.concurrency and loads.retention must be above zero")
	}
	s := &Service{config: config, ledger: config.Ledger, slots: semaphore.NewWeighted(int64(config.Options.Concurrency))}
	s.lifetime, s.close = context.WithCancel(context.Background())
	s.newMetrics()
	if err := s.ledger.Migrate(ctx, "loads", migrations); err != nil {
		return nil, err
	}
	return s, s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Schedule(ledger.Task{Kind: jobSweep})
		tx.Schedule(ledger.Task{Kind: jobRetention})
		return nil
	})
}

// Close rolls back the work that has outlived its request.
func (s *Service) Close() { s.close() }

// RowFilters names the tables whose row-level security is meant to hide rows from the worker.
func (s *Service) RowFilters() []string { return s.config.RowFilters }

// Schemas are those of the HDS.
func (s *Service) Schemas() hds.Schemas { return s.config.Schemas }

// Jobs are the kinds of job that loads need a worker to run.
func (s *Service) Jobs() []ledger.Kind {
	return []ledger.Kind{
		{Name: jobSweep, Concurrency: 1, Work: func(ctx context.Context, job *ledger.Job) error {
			if err := s.sweep(ctx); err != nil {
				return err
			}
			return job.Repeat(ctx, time.Now().Add(s.config.Lease/2))
		}},
		{Name: jobRetention, Concurrency: 1, Work: s.enforceRetention},
	}
}
