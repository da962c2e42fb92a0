// Package calls is the carrier's side of a data call, from its first draft to
// its closure. [messages.Transitions] says what may happen; this package makes
// it happen in the ledger.
//
// Every change goes through [Service.change], which locks the call, and
// [call.move], which writes the state, the audit entry and the event together.
// [Service.Reconcile] makes good a ledger that has gone back in time.
package calls

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/notify"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options are the settings for calls.
type Options struct {
	// Concurrency bounds the patterns that one worker runs at once.
	Concurrency int `yaml:"concurrency"`
	// Attempts bounds the tries of a run that meets passing faults.
	Attempts int `yaml:"attempts"`
	// RefreshInterval is how often to ask the node for its roster. Zero is never.
	RefreshInterval time.Duration `yaml:"refresh_interval"`
	// RecheckInterval is how often to look for results whose tables have changed.
	RecheckInterval time.Duration `yaml:"recheck_interval"`
	// Reviewers are told when a call waits for them.
	Reviewers notify.Recipients `yaml:"reviewers"`
	// RemindBefore is how long before a deadline they are reminded.
	RemindBefore time.Duration `yaml:"remind_before"`
	Retention    Retention     `yaml:"retention"`
}

// DefaultOptions are the settings that a configuration starts from.
var DefaultOptions = Options{
	Concurrency:     4,
	Attempts:        5,
	RecheckInterval: 5 * time.Second,
	RemindBefore:    72 * time.Hour,
	Retention:       Retention{Held: 90 * 24 * time.Hour, Closed: 7 * 366 * 24 * time.Hour},
}

// Node asks the hosted node a question, and returns its reply.
type Node interface {
	Ask(ctx context.Context, topic messages.Topic, question messages.Question) (streams.Stored, error)
}

// Config is what a [Service] is made from.
type Config struct {
	Org     string
	Options Options
	Policy  policy.Policy
	// SigningKey is an nkey seed. If empty, the workers share one that they keep in the ledger.
	SigningKey string
	// Grace is how long a run may go on once the worker is told to stop.
	Grace time.Duration

	Ledger   *ledger.Ledger
	Sandbox  *sqlexec.Sandbox
	Notifier *notify.Notifier
	// Node and Stream are nil on a worker without a broker.
	Node   Node
	Stream Stream
	Log    zerolog.Logger
}

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	config        Config
	ledger        *ledger.Ledger
	subjects      messages.Subjects
	signer        *messages.Signer
	policyDigest  messages.Digest
	subjectSecret int64
	metrics       *metrics
	background    background
	// workbookTurn is full while a filing's workbook is in memory.
	workbookTurn chan struct{}
	listings     *semaphore.Weighted
}

// Open checks the configuration and brings the tables of calls up to date.
func Open(ctx context.Context, config Config) (*Service, error) {
	options := config.Options
	if options.Concurrency < 1 || options.Attempts < 1 || options.Retention.Held <= 0 || options.Retention.Closed <= 0 {
		return nil, errors.New("calls.concurrency, calls.attempts and both of calls.retention must be above zero")
	}
	if options.RecheckInterval <= 0 {
		return nil, errors.New("calls.recheck_interval must be above zero")
	}
	if err := config.Notifier.Check(options.Reviewers); err != nil {
		return nil, fmt.Errorf("calls.reviewers: %w", err)
	}
	if err := config.Policy.Check(); err != nil {
		return nil, err
	}
	s := &Service{
		config:       config,
		ledger:       config.Ledger,
		subjects:     messages.Subjects(config.Org),
		policyDigest: config.Policy.Digest(),
		metrics:      newMetrics(),
		workbookTurn: make(chan struct{}, 1),
		listings:     semaphore.NewWeighted(maxListings),
	}
	if err := s.ledger.Migrate(ctx, "calls", migrations); err != nil {
		return nil, err
	}
	owner, err := s.ledger.SetFactOnce(ctx, "org", config.Org)
	if err != nil {
		return nil, err
	}
	if owner != config.Org {
		return nil, fmt.Errorf("this ledger belongs to the carrier %q, and org is set to %q", owner, config.Org)
	}
	s.subjectSecret, err = subjectSecret(ctx, s.ledger)
	if err != nil {
		return nil, err
	}
	s.signer, err = OpenSigner(ctx, s.ledger, config.SigningKey)
	if err != nil {
		return nil, err
	}
	return s, s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		// Due now, since the settings may have changed.
		tx.Schedule(ledger.Task{Kind: jobRetention})
		tx.Schedule(ledger.Task{Kind: jobWatch})
		if options.RefreshInterval > 0 && config.Node != nil {
			tx.Schedule(ledger.Task{Kind: jobRefresh})
		}
		return nil
	})
}

// Org is the carrier's id.
func (s *Service) Org() string { return s.config.Org }

// SigningKey is the public key that manifests and events are signed with.
func (s *Service) SigningKey() string { return s.signer.Key() }

const (
	jobRun       = "call_run"
	jobRehearse  = "call_rehearse"
	jobDeadline  = "call_deadline"
	jobRetention = "call_retention"
	jobRefresh   = "call_refresh"
	jobReplay    = "call_replay"
	jobRefetch   = "call_refetch"
	jobWatch     = "call_watch"
	jobGate      = "call_gate"
	jobFill      = "filing_fill"
	jobSeries    = "filing_series"
	jobCompare   = "call_compare"
)

// refetchAttempts span about a day at the default retry delay.
const refetchAttempts = 36

// Jobs are the kinds of job that calls need a worker to run.
func (s *Service) Jobs() []ledger.Kind {
	options := s.config.Options
	kinds := []ledger.Kind{
		{
			Name: jobRun, Concurrency: options.Concurrency, Attempts: options.Attempts, Grace: s.config.Grace,
			Work: s.run, GiveUp: s.giveUpRun,
		},
		{Name: jobRehearse, Concurrency: 2, Attempts: 3, Work: s.rehearse, GiveUp: giveUpRehearsal},
		{Name: jobGate, Concurrency: options.Concurrency, Attempts: options.Attempts, Work: s.passGate, GiveUp: s.giveUpGate},
		{Name: jobFill, Concurrency: 1, Attempts: 1, Work: s.fillAhead},
		{Name: jobSeries, Concurrency: 1, Work: s.continueSeries},
		{Name: jobCompare, Concurrency: 1, Attempts: 3, Work: s.compareLarge},
		{Name: jobWatch, Concurrency: 1, Work: s.watch},
		{Name: jobDeadline, Concurrency: 2, Work: s.watchDeadline},
		{Name: jobRetention, Concurrency: 1, Work: s.enforceRetention},
	}
	if s.config.Node == nil {
		return kinds
	}
	return append(kinds,
		ledger.Kind{Name: jobRefresh, Concurrency: 1, Work: s.refreshOnInterval},
		ledger.Kind{Name: jobRefetch, Concurrency: 1, Attempts: refetchAttempts, Work: s.refetch},
		ledger.Kind{Name: jobReplay, Concurrency: 1, Work: s.replay},
	)
}

// OpenSigner signs with an nkey seed. If that is empty, it uses the one that the workers keep in the ledger.
func OpenSigner(ctx context.Context, l *ledger.Ledger, seed string) (*messages.Signer, error) {
	if seed != "" {
		return messages.NewSigner([]byte(seed))
	}
	pair, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	proposal, _ := pair.Seed() // A pair that was just created has one.
	seed, err = l.SetFactOnce(ctx, "signing_key", string(proposal))
	if err != nil {
		return nil, err
	}
	return messages.NewSigner([]byte(seed))
}
