package survey

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// ErrStartOver means that a run's snapshot no longer shows its tables whole, or is about not to.
var ErrStartOver = errors.New("the pattern's tables kept being truncated, rewritten or replaced while it ran")

// Observer reads the HDS in a run's snapshot, on connections that no pattern has
// touched. They are the worker role's, which can read withheld columns and the
// ledger, or the pattern role's where that URL is not set.
type Observer struct {
	pool              *pgxpool.Pool
	base, patternRole string
	// claim keeps a transaction on the pattern role from being reaped.
	claim func(pid uint32) (release func())
	// seesLedger is set once the ledger's edits have been found, which they then always are.
	seesLedger atomic.Bool
	// seesTotals is the same for the general ledger's totals.
	seesTotals atomic.Bool
	// lastRead spares decoding the same documents for every run.
	lastRead atomic.Pointer[decoded]
}

// decoded are definitions, with the state of the documents that they are from.
type decoded struct {
	documents   string
	definitions edits.Definitions
}

// OpenObserver connects with workerURL, or with patternURL if that is empty.
func OpenObserver(ctx context.Context, patterns *session.Role, workerURL, patternURL string) (*Observer, error) {
	o := &Observer{base: patterns.Schemas.Base, patternRole: patterns.Config.User, claim: func(uint32) func() { return func() {} }}
	url := workerURL
	if url == "" {
		url = patternURL
		o.claim = patterns.Keeper.ClaimIdle
	}
	settings := maps.Clone(patterns.Settings)
	settings["application_name"] = "datacall observer"
	settings["search_path"] = sqltext.CatalogOnly
	// An ALTER that waits for the pattern's lock blocks the observer, for which the pattern waits. Postgres cannot see that deadlock.
	settings["lock_timeout"] = "1s"
	connection, err := session.ParseURL("worker", url, settings)
	if err != nil {
		return nil, err
	}
	connection.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if workerURL != "" {
		session.RequirePrimary(connection)
	}
	config.ConnConfig = connection
	config.MaxConns = int32(patterns.Concurrency()) + 1
	config.MaxConnIdleTime = time.Minute
	o.pool, err = pgxpool.NewWithConfig(ctx, config)
	return o, err
}

func (o *Observer) Close() { o.pool.Close() }

// NewSurvey starts a survey of a run's exported snapshot, or of the present for "".
func (o *Observer) NewSurvey(ctx context.Context, snapshot string) *Survey {
	return &Survey{observer: o, ctx: ctx, Snapshot: snapshot}
}

// look runs read in an exported snapshot, or in a new one for "". It holds no lock afterwards.
func (o *Observer) look(ctx context.Context, snapshot string, read func(*pgx.Conn) error) error {
	begin := session.BeginSQL(ctx) + "; SET TRANSACTION READ ONLY"
	if snapshot != "" {
		begin += "; SET TRANSACTION SNAPSHOT " + sqltext.Text(snapshot)
	}
	return o.use(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, begin); err != nil {
			// The run's backend has gone, or the two URLs no longer reach one database.
			return fault.New(fault.Passing, fmt.Errorf("%w: %w", session.ErrNoSharedSnapshot, err))
		}
		err := read(conn)
		_, endErr := conn.Exec(ctx, "ROLLBACK")
		if err != nil {
			return err
		}
		return endErr
	})
}

func (o *Observer) use(ctx context.Context, work func(*pgx.Conn) error) error {
	conn, err := o.pool.Acquire(ctx)
	if err != nil {
		return observerError(ctx, err)
	}
	defer conn.Release()
	release := o.claim(conn.Conn().PgConn().PID())
	defer release()

	err = work(conn.Conn())
	if err != nil && conn.Conn().IsClosed() && ctx.Err() == nil {
		// The others in the pool are likely to be as dead.
		o.pool.Reset()
		return fault.New(fault.Interrupted, errors.New("the connection that checks the pattern's tables was lost"))
	}
	return observerError(ctx, err)
}

// observerError keeps the server's errors apart from those of a pattern's own session, which are bare.
func observerError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return session.LostError{Cause: err}
	}
	_, judged := errors.AsType[*fault.Error](err)
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	raised, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case unreachable:
		return fault.New(fault.Interrupted, err)
	case judged || !fromServer:
		return err
	case raised.Code == fault.LockNotAvailable:
		return ErrStartOver
	case fault.Passes(raised):
		return fault.New(fault.Passing, fmt.Errorf("check the pattern's tables (SQLSTATE %s)", raised.Code))
	}
	return &findings.PatternError{Message: "the pattern's tables could not be checked: " + findings.Clip(raised.Message)}
}

func (o *Observer) publicDefinitions(ctx context.Context, conn *pgx.Conn, documents string) (edits.Definitions, error) {
	if last := o.lastRead.Load(); last != nil && last.documents == documents {
		return last.definitions, nil
	}
	definitions, err := registry.PublicDefinitions(ctx, conn)
	if err == nil {
		o.lastRead.Store(&decoded{documents, definitions})
	}
	return definitions, err
}

func (o *Observer) canReadLedger(ctx context.Context, conn *pgx.Conn) (bool, error) {
	if o.seesLedger.Load() {
		return true, nil
	}
	stored, err := registry.Stored(ctx, conn)
	if stored {
		o.seesLedger.Store(true)
	}
	return stored, err
}
