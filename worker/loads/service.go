// Package loads is what every write to the base schema shares: the run and its
// history, rejects, control totals, holds, undo, and the account of which loads
// a result was made from.
//
// [Service.Run] takes a source through a mapping and the bulk write path, and
// commits the rows and their record together. Code that changes tables in
// another way calls [Record] within [Service.Write]. Code that reads them for an
// answer calls [QueueProvenance].
package loads

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options are the settings for loads.
type Options struct {
	// Concurrency bounds the runs on one worker. Further ones wait.
	Concurrency int `yaml:"concurrency"`
	// Retention is how long a run's previews, closed rejects and earlier versions of rows are kept.
	Retention time.Duration `yaml:"retention"`
	// WorkMem is Postgres's work_mem for a run, such as 128MB.
	WorkMem string `yaml:"work_mem"`
}

// DefaultOptions are the settings that a configuration starts from.
var DefaultOptions = Options{Concurrency: 4, Retention: 400 * 24 * time.Hour, WorkMem: "128MB"}

var memoryForm = regexp.MustCompile(`^([1-9]\d{2,8} ?kB|[1-9]\d{0,5} ?MB|[1-9]\d{0,2} ?GB)$`)

// Check refuses wrong settings.
func (o Options) Check() error {
	if o.Concurrency < 1 || o.Retention <= 0 {
		return errors.New("loads.concurrency and loads.retention must be above zero")
	}
	if !memoryForm.MatchString(o.WorkMem) {
		return fmt.Errorf("loads.work_mem: %q is not a size such as 64MB or 1GB", o.WorkMem)
	}
	return nil
}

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
	config Config
	ledger *ledger.Ledger
	slots  *semaphore.Weighted
	// turns is by table, and topics for [Service.Transact].
	turns, topics turns
	onEnd         EndFunc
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

// Open brings the tables of loads up to date. The options must have been checked.
func Open(ctx context.Context, config Config) (*Service, error) {
	s := &Service{config: config, ledger: config.Ledger, slots: semaphore.NewWeighted(int64(config.Options.Concurrency))}
	s.lifetime, s.close = context.WithCancel(context.Background())
	s.newMetrics()
	if err := s.ledger.Migrate(ctx, "loads", migrations); err != nil {
		return nil, err
	}
	return s, s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`UPDATE load_schema SET name = $1 WHERE name <> $1`, config.Schemas.Base)
		// Runs that an earlier release made know their tables only by name.
		tx.Queue(`UPDATE load_runs SET relations = load_relations(tables) WHERE id IN (
			SELECT id FROM load_runs WHERE relations IS NULL AND (open_rejects + dismissed_rejects > 0
			OR state = 'held') FOR UPDATE SKIP LOCKED)`)
		tx.Schedule(ledger.Task{Kind: jobSweep})
		tx.Schedule(ledger.Task{Kind: jobRetention})
		return nil
	})
}

// EndFunc is called in the transaction in which a run is applied, held, dropped or found to have failed.
type EndFunc func(ctx context.Context, tx *ledger.Tx, run *model.LoadRun) error

// OnEnd sets the function that follows each run. Call it before the first one.
func (s *Service) OnEnd(follow EndFunc) { s.onEnd = follow }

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
