package loads

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/worker/ledger"
)

// Work is done in a long transaction, on its connection.
type Work func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error

// sessionPrefix starts the application_name of each transaction that holds a lease.
const sessionPrefix = "datacall write "

// Write commits work that changes tables, once it is their turn. The work belongs
// to the worker: it goes on if ctx ends, and is rolled back if the worker freezes.
func (s *Service) Write(ctx context.Context, tables []string, work Work) error {
	ctx, done := s.Detach(ctx)
	defer done()
	return s.inTurn(ctx, tables, rand.Text(), s.neverIdle(work))
}

// Transact is [Service.Write] for work that takes its own locks. Work with one topic takes turns on this worker.
func (s *Service) Transact(ctx context.Context, topic string, work Work) error {
	ctx, done := s.Detach(ctx)
	defer done()
	leave, err := s.topics.wait(ctx, []string{topic})
	defer leave()
	if err != nil {
		return err
	}
	return s.leased(ctx, rand.Text(), s.neverIdle(work))
}

// Detach returns a context that outlasts its request, and ends when the service is closed.
func (s *Service) Detach(request context.Context) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	stop := context.AfterFunc(s.lifetime, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// neverIdle is for work that waits for no source. Postgres itself ends it if the only worker is the frozen one.
func (s *Service) neverIdle(work Work) Work {
	return func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		limit := fmt.Sprint(2 * s.config.Lease.Milliseconds())
		if _, err := conn.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', $1, true)`, limit); err != nil {
			return err
		}
		return work(ctx, tx, conn)
	}
}

var errTablesBusy = errors.New("another worker is writing the tables")

// inTurn runs work with the tables locked. While another worker has them, it keeps giving up its slot to other tables' writers.
func (s *Service) inTurn(ctx context.Context, tables []string, session string, work Work) error {
	leave, err := s.turns.wait(ctx, tables)
	defer leave()
	if err != nil {
		return err
	}
	locked := func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		if err := tryLock(ctx, tx, tables); err != nil {
			return err
		}
		return work(ctx, tx, conn)
	}
	for {
		if err := s.inSlot(ctx, session, locked); !errors.Is(err, errTablesBusy) {
			return err
		}
	}
}

func (s *Service) inSlot(ctx context.Context, session string, work Work) error {
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.slots.Release(1)
	return s.leased(ctx, session, work)
}

func tryLock(ctx context.Context, tx *ledger.Tx, tables []string) error {
	const lockNotAvailable = "55P03"
	tx.Queue(`SET LOCAL lock_timeout = '1s'`)
	Lock(tx, tables...)
	tx.Queue(`SET LOCAL lock_timeout TO DEFAULT`)
	err := tx.Flush(ctx)
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok && fault.Code == lockNotAvailable {
		return errTablesBusy
	}
	return err
}

// Lock queues the wait for other writers of these tables, whose turn then lasts
// until tx ends. Readers are not held up. Name all the tables in one call.
func Lock(tx *ledger.Tx, tables ...string) {
	const maxNameBytes = 63
	possible := slices.DeleteFunc(slices.Clone(tables), func(name string) bool { return len(name) > maxNameBytes })
	tx.Queue(`INSERT INTO load_tables SELECT DISTINCT name FROM unnest($1::text[]) AS name ORDER BY name
		ON CONFLICT (name) DO UPDATE SET version = load_tables.version`, possible)
}

// leased runs work in a transaction that [endFrozenSessions] ends once it gives no sign of life. A short one need give none.
func (s *Service) leased(ctx context.Context, session string, work Work) error {
	name := sessionPrefix + session
	stop := every(ctx, s.config.Lease/4, func() {
		// If this keeps failing, the sweep ends the transaction.
		_, _ = s.ledger.Pool().Exec(ctx, `INSERT INTO load_sessions VALUES ($1, now()) ON CONFLICT (name) DO UPDATE SET alive_at = now()`,
			name)
	})
	defer stop()
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		// The value parser spells money with a decimal point.
		tx.Queue(`SELECT set_config('application_name', $1, true), set_config('work_mem', $2, true), set_config('lc_monetary', 'C', true)`,
			name, s.config.Options.WorkMem)
		// This ends a long statement soon after its worker has died. Windows lacks it.
		tx.Queue(`SELECT set_config('client_connection_check_interval', '500', true) WHERE version() !~* 'visual|mingw'`)
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		return work(ctx, tx, conn)
	})
}

const endSessions = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND datname = current_database()`

// endFrozenSessions rolls back the transactions that have been silent for a whole lease, which frees their locks.
func endFrozenSessions(tx *ledger.Tx, lease time.Duration) {
	tx.Queue(`DELETE FROM load_sessions WHERE name IN (
		SELECT name FROM load_sessions WHERE alive_at < now() - $1::interval FOR UPDATE SKIP LOCKED)`, lease)
	tx.Queue(endSessions+` AND starts_with(application_name, $1) AND xact_start < now() - $2::interval
		AND NOT EXISTS (SELECT FROM load_sessions WHERE name = application_name)`, sessionPrefix, lease)
}

// every calls tick at each interval, until ctx ends or stop is called. stop waits for a call that is under way.
func every(ctx context.Context, interval time.Duration, tick func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				tick()
			}
		}
	})
	return func() {
		cancel()
		ticking.Wait()
	}
}
