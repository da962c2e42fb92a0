// Package elements answers calls for data that no table holds. A catalog says
// what can be asked for; a request sends each recipient a template; what comes
// back is stored a value to a row, in segments. Package deliveries turns those
// values into typed tables that a data call can read.
//
// Every write goes through [Service.Change], under one lock, so a delivery is
// built from whole segments and never meets a resubmission halfway.
package elements

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options are the settings for elements.
type Options struct {
	// Retention is how long a stored segment is kept. Zero is for ever.
	Retention time.Duration `yaml:"retention"`
}

// Config is what a [Service] is made from.
type Config struct {
	Options Options
	// Schema is the base schema.
	Schema string
	Ledger *ledger.Ledger
	Loads  *loads.Service
}

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	config   Config
	ledger   *ledger.Ledger
	onAnswer AnswerFunc
}

const jobRetention = "element_retention"

// Open checks the configuration and brings the tables of elements up to date.
func Open(ctx context.Context, config Config) (*Service, error) {
	if config.Options.Retention < 0 {
		return nil, errors.New("elements.retention must not be below zero")
	}
	s := &Service{config: config, ledger: config.Ledger}
	s.OnAnswer(func(context.Context, *ledger.Tx, *pgx.Conn, NewAnswer) error { return nil })
	if err := s.ledger.Migrate(ctx, "elements", migrations); err != nil || config.Options.Retention == 0 {
		return s, err
	}
	return s, s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Schedule(ledger.Task{Kind: jobRetention}) // Due now, since the setting may have changed.
		return nil
	})
}

// Jobs are the kinds of job that elements need a worker to run.
func (s *Service) Jobs() []ledger.Kind {
	return []ledger.Kind{{Name: jobRetention, Concurrency: 1, Work: s.enforceRetention}}
}

// Collectors returns the metrics of elements.
func (s *Service) Collectors() []prometheus.Collector {
	return []prometheus.Collector{
		s.ledger.Gauge("datacall_templates_waiting", "Templates that have been issued and not answered.",
			`SELECT count(*) FROM element_templates t
			WHERE current AND NOT EXISTS (SELECT FROM element_segments WHERE (request, recipient) = (t.request, t.recipient))`),
	}
}

// Querier is a pool or a connection.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Change commits what write does, unless it returns an error.
func (s *Service) Change(ctx context.Context, write loads.Work) error {
	return s.config.Loads.Transact(ctx, "elements", func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, lockWriters); err != nil {
			return err
		}
		return write(ctx, tx, conn)
	})
}

// lockWriters makes writers take turns. Readers do not wait.
const lockWriters = `LOCK TABLE element_segments IN EXCLUSIVE MODE`

// View runs read on one snapshot.
func (s *Service) View(ctx context.Context, read func(*pgx.Conn) error) error {
	return pgx.BeginTxFunc(ctx, s.ledger.LongPool(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly},
		func(tx pgx.Tx) error { return read(tx.Conn()) })
}

// Refusal turns what is wrong with a file into an answer for the caller.
func Refusal(err error) error {
	_, unreadable := errors.AsType[*badinput.FileError](err)
	_, ambiguous := errors.AsType[*badinput.AmbiguousError](err)
	_, impossible := errors.AsType[*records.RequestError](err)
	if unreadable || ambiguous || impossible || errors.Is(err, writers.ErrTooLargeForXLSX) {
		return model.Invalid("%v", err)
	}
	return err
}
