package sqlexec

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
)

// maxSessionUses retires a session, and with it what no reset frees: caches, and
// the names of custom settings.
const maxSessionUses = 1000

var errClosed = fmt.Errorf("the sandbox was closed: %w", context.Canceled)

// role is a login role that patterns run on, with its sessions and their keeper.
type role struct {
	config  *pgx.ConnConfig
	schemas hds.Schemas
	workMem int64
	// settings are those that its sessions start with, less the search path.
	settings map[string]string
	keeper   *keeper
	types    typeNames

	// slots holds one entry for each run that may start.
	slots  chan struct{}
	closed context.Context
	cancel context.CancelFunc

	idleMutex sync.Mutex
	idle      []*session
}

type roleCheck func(context.Context, *pgx.Conn, hds.Schemas) error

func openRole(ctx context.Context, purpose, url string, check roleCheck, c Config, worker *link) (*role, error) {
	searchPath := map[string]string{"search_path": quoteName(c.Schemas.Patterns) + ", " + quoteName(c.Schemas.Base)}
	own, err := newLink(purpose, url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, own.config)
	if err != nil {
		return nil, fmt.Errorf("the %s role: %w", purpose, err)
	}
	defer conn.Close(ctx)
	settings, err := settingsFor(ctx, conn, c.Limits)
	if err != nil {
		return nil, fmt.Errorf("the %s role: %w", purpose, err)
	}
	config, err := parseURL(purpose, url, settings, searchPath)
	if err != nil {
		return nil, err
	}
	if worker != nil {
		requirePrimary(config)
	}
	if _, err := conn.Exec(ctx, "SET lock_timeout = 0"); err != nil {
		return nil, err
	}
	if err := check(ctx, conn, c.Schemas); err != nil {
		return nil, err
	}
	superior, err := ifMember(ctx, conn, worker)
	if err != nil {
		return nil, err
	}
	// The first session shows now, not at the first call, whether the connection is direct.
	first, err := openSession(ctx, &config.Config)
	if err != nil {
		return nil, fmt.Errorf("the %s role: %w", purpose, err)
	}
	r := &role{workMem: c.Limits.WorkMem, config: config, settings: settings, schemas: c.Schemas, slots: make(chan struct{}, c.Concurrency), idle: []*session{first}}
	for range c.Concurrency {
		r.slots <- struct{}{}
	}
	r.closed, r.cancel = context.WithCancel(context.Background())
	r.keeper = startKeeper(own, superior, c.Limits.ScratchBytes)
	return r, nil
}

// ifMember returns worker if its role has the rights of conn's, and otherwise nil.
func ifMember(ctx context.Context, conn *pgx.Conn, worker *link) (*link, error) {
	if worker == nil {
		return nil, nil
	}
	var member bool
	err := conn.QueryRow(ctx, "SELECT pg_has_role($1::name, session_user, 'USAGE')", worker.config.User).Scan(&member)
	if !member {
		return nil, err
	}
	return worker, nil
}

// close aborts the runs in progress and waits for them.
func (r *role) close() {
	r.cancel()
	for range cap(r.slots) {
		<-r.slots
	}
	for s := r.takeIdle(); s != nil; s = r.takeIdle() {
		s.close()
	}
	r.keeper.close()
}

func (r *role) takeIdle() *session {
	r.idleMutex.Lock()
	defer r.idleMutex.Unlock()
	if len(r.idle) == 0 {
		return nil
	}
	s := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return s
}

func (r *role) putIdle(s *session) {
	r.idleMutex.Lock()
	defer r.idleMutex.Unlock()
	r.idle = append(r.idle, s)
}

// transact gives work a transaction for up to limit. When it returns, that has
// been rolled back or its backend ended.
func (r *role) transact(ctx context.Context, limit time.Duration, work func(*transaction) error) error {
	select {
	case <-r.slots:
		defer func() { r.slots <- struct{}{} }()
	case <-ctx.Done():
		return ctx.Err()
	case <-r.closed.Done():
		return errClosed
	}
	for {
		s := r.takeIdle()
		pooled := s != nil
		if !pooled {
			var err error
			if s, err = openSession(ctx, &r.config.Config); err != nil {
				return &faultError{Outage, err}
			}
		}
		// A session can die in the pool. Nothing has run on it then, so take another.
		if err := r.supervise(ctx, s, limit, work); !pooled || !errors.Is(err, errNotBegun) {
			return err
		}
	}
}

var errNotBegun = errors.New("could not begin a transaction")

func (r *role) supervise(parent context.Context, s *session, limit time.Duration, work func(*transaction) error) error {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	defer r.keeper.claim(s.pid, abort)()
	defer context.AfterFunc(r.closed, func() { abort(errClosed) })()
	defer time.AfterFunc(limit, func() { abort(patternErrorf("the pattern passed the time limit of %s", limit)) }).Stop()

	// The backend is ended from another goroutine, since this one may be stuck in the sink.
	ended := make(chan struct{})
	end := func() {
		s.interrupt()
		r.keeper.terminate(s)
		s.close()
		close(ended)
	}
	disarm := context.AfterFunc(ctx, end)

	t := begin(ctx, r, s)
	err := work(t)
	resetErr := t.rollback()
	switch s.uses++; {
	case !disarm():
		<-ended
	case resetErr != nil:
		end()
	case s.uses >= maxSessionUses, t.snapshot == "", errors.Is(err, errNoSharedSnapshot):
		s.close()
	default:
		r.putIdle(s)
	}
	return t.explain(parent, err)
}
