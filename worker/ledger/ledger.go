// Package ledger is the worker's durable memory, in a schema of the HDS's
// database: transactions, jobs with leases and retry, an outbox and audit
// trails. It knows no domain.
//
// A domain changes its own tables in a [Tx], and the jobs, outgoing messages
// and audit entries that it adds there commit with them or not at all.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/sqlexec/hds"
)

// Options are the ledger's settings.
type Options struct {
	// Lease is how long a silent worker keeps its jobs and row locks.
	Lease time.Duration `yaml:"lease"`
	// RetryDelay is the wait before a job's second attempt. Later waits double.
	RetryDelay time.Duration `yaml:"retry_delay"`
	// Connections bounds each of the pools for short and for long transactions.
	Connections int `yaml:"connections"`
}

// DefaultOptions suit one worker on a small managed database.
var DefaultOptions = Options{Lease: 10 * time.Second, RetryDelay: time.Second, Connections: 12}

// Ledger is safe for concurrent use.
type Ledger struct {
	options Options
	log     zerolog.Logger
	// Three pools, so that a load cannot starve a small call, nor either a lease renewal.
	short, long, control *pgxpool.Pool
	signals              *signals
	metrics              *metrics
	// settings is what this worker shows to the others. See [Ledger.ShowSettings].
	settings string
	// runners is set by Run.
	runners atomic.Pointer[map[string]*runner]
}

// Open connects as the worker's role and brings the ledger's own tables up to date.
func Open(ctx context.Context, url string, options Options, log zerolog.Logger) (*Ledger, error) {
	if options.Lease < 100*time.Millisecond || options.RetryDelay <= 0 || options.Connections < 1 {
		return nil, errors.New("ledger.lease must be at least 100ms, and ledger.retry_delay and ledger.connections above zero")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("database_url: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) { return !readOnly(conn), nil }
	config.PingTimeout = options.Lease / 3
	config.MaxConns, config.MaxConnIdleTime = int32(options.Connections), time.Minute
	params := config.ConnConfig.RuntimeParams
	params["application_name"], params["search_path"] = "datacall worker", hds.LedgerSchema
	params["timezone"] = "UTC"
	params["datestyle"] = "ISO, MDY"
	params["client_encoding"] = "UTF8"
	params["default_transaction_isolation"], params["jit"] = "read committed", "off"

	l := &Ledger{options: options, log: log, signals: newSignals(), metrics: newMetrics()}
	l.long, err = pgxpool.NewWithConfig(ctx, config.Copy())
	if err != nil {
		return nil, err
	}
	// Queues swing between empty and long faster than their statistics follow,
	// and a plan cached while one is empty would scan it.
	// Statements with array parameters would otherwise be planned anew each time.
	params["enable_seqscan"], params["plan_cache_mode"] = "off", "force_generic_plan"
	params["idle_in_transaction_session_timeout"] = strconv.FormatInt(options.Lease.Milliseconds(), 10)
	l.short, err = pgxpool.NewWithConfig(ctx, config.Copy())
	if err != nil {
		return nil, err
	}
	config.MaxConns = min(4, config.MaxConns)
	l.control, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := l.start(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Ledger) start(ctx context.Context) error {
	var ready bool
	if err := l.short.QueryRow(ctx, `SELECT current_schema() IS NOT NULL`).Scan(&ready); err != nil {
		return fmt.Errorf("database_url: %w", err)
	}
	if !ready {
		return fmt.Errorf("the role of database_url has no schema %q to keep the ledger in: run `datacall init`", hds.LedgerSchema)
	}
	return l.Migrate(ctx, "ledger", migrations)
}

// Close waits for connections in use, and closes them all.
func (l *Ledger) Close() {
	l.short.Close()
	l.long.Close()
	l.control.Close()
}

// Pool is for short reads by key. Unqualified names are the ledger's.
func (l *Ledger) Pool() *pgxpool.Pool { return l.short }

// LongPool is for work that scans, streams or waits on a client.
func (l *Ledger) LongPool() *pgxpool.Pool { return l.long }

// Ping reports whether the database answers, and can be written to.
func (l *Ledger) Ping(ctx context.Context) error {
	return l.control.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return pingWritable(ctx, conn.Conn()) })
}

func pingWritable(ctx context.Context, conn *pgx.Conn) error {
	if err := conn.Ping(ctx); err != nil {
		return err
	}
	if readOnly(conn) {
		return errors.New("the server has become read-only")
	}
	return nil
}

// readOnly reports a connection that a failover has left on a standby or a demoted
// primary. The server sends both settings unasked, at the end of each exchange.
func readOnly(conn *pgx.Conn) bool {
	status := conn.PgConn().ParameterStatus
	return status("in_hot_standby") == "on" || status("default_transaction_read_only") == "on"
}

// SetFactOnce stores proposal under name unless a value is there, and returns the value that all workers share.
func (l *Ledger) SetFactOnce(ctx context.Context, name, proposal string) (value string, err error) {
	err = l.short.QueryRow(ctx, `INSERT INTO facts VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = facts.value RETURNING value`, name, proposal).Scan(&value)
	return value, err
}
