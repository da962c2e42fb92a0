// Package session runs statements on a login role that cannot be trusted.
//
// A [Role] keeps a pool of connections, and lends each for one [Transaction] that is always rolled back.
// Its [Keeper] watches them from outside, and ends the backend of one that passes a limit.
package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// maxSessionUses retires a session, and with it what no reset frees: caches, and
// the names of custom settings.
const maxSessionUses = 1000

var errClosed = fmt.Errorf("the sandbox was closed: %w", context.Canceled)

// Role is a login role that patterns run on, with its sessions and their keeper.
type Role struct {
	Config  *pgx.ConnConfig
	Schemas hds.Schemas
	workMem int64
	// Settings are those that its sessions start with, less the search path.
	Settings map[string]string
	Keeper   *keeper
	types    typeNames

	// slots holds one entry for each run that may start.
	slots  chan struct{}
	closed context.Context
	cancel context.CancelFunc

	idleMutex sync.Mutex
	idle      []*Conn
}

type RoleCheck func(context.Context, *pgx.Conn, hds.Schemas) error

// RoleConfig says how to log in on a role, and what its runs may do.
type RoleConfig struct {
	// Purpose names the role in errors.
	Purpose, URL string
	// Check refuses a role that has too many rights.
	Check       RoleCheck
	Schemas     hds.Schemas
	Limits      Limits
	Concurrency int
	// Worker is a connection on the worker's role, or nil.
	Worker *Link
}

// OpenRole connects, and checks what the role can really do.
func OpenRole(ctx context.Context, c RoleConfig) (*Role, error) {
	r, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	for range c.Concurrency {
		r.slots <- struct{}{}
	}
	r.closed, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

func (c RoleConfig) open(ctx context.Context) (*Role, error) {
	purpose, url := c.Purpose, c.URL
	searchPath := map[string]string{"search_path": sqltext.Name(c.Schemas.Patterns) + ", " + sqltext.Name(c.Schemas.Base)}
	own, err := NewLink(purpose, url)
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
	config, err := ParseURL(purpose, url, settings, searchPath)
	if err != nil {
		return nil, err
	}
	if c.Worker != nil {
		RequirePrimary(config)
	}
	if _, err := conn.Exec(ctx, "SET lock_timeout = 0"); err != nil {
		return nil, err
	}
	if err := c.Check(ctx, conn, c.Schemas); err != nil {
		return nil, err
	}
	superior, err := ifMember(ctx, conn, c.Worker)
	if err != nil {
		return nil, err
	}
	// The first session shows now, not at the first call, whether the connection is direct.
	first, err := openSession(ctx, &config.Config)
	if err != nil {
		return nil, fmt.Errorf("the %s role: %w", purpose, err)
	}
	return &Role{
		Config:   config,
		Schemas:  c.Schemas,
		workMem:  c.Limits.WorkMem,
		Settings: settings,
		Keeper:   startKeeper(own, superior, c.Limits.ScratchBytes),
		slots:    make(chan struct{}, c.Concurrency),
		idle:     []*Conn{first},
	}, nil
}

func (r *Role) Concurrency() int { return cap(r.slots) }

// Ping checks that the role can reach the database. It does not wait for a free slot.
func (r *Role) Ping(ctx context.Context) error {
	if r.closed.Err() != nil {
		return errClosed
	}
	_, err := Query(ctx, r.Keeper.Own, pgx.RowTo[bool], r.Keeper.claimComment()+"SELECT true")
	return err
}

// ifMember returns worker if its role has the rights of conn's, and otherwise nil.
func ifMember(ctx context.Context, conn *pgx.Conn, worker *Link) (*Link, error) {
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

// Close aborts the runs in progress and waits for them.
func (r *Role) Close() {
	r.cancel()
	for range cap(r.slots) {
		<-r.slots
	}
	for s := r.takeIdle(); s != nil; s = r.takeIdle() {
		s.close()
	}
	r.Keeper.close()
}

func (r *Role) takeIdle() *Conn {
	r.idleMutex.Lock()
	defer r.idleMutex.Unlock()
	if len(r.idle) == 0 {
		return nil
	}
	s := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return s
}

func (r *Role) putIdle(s *Conn) {
	r.idleMutex.Lock()
	defer r.idleMutex.Unlock()
	r.idle = append(r.idle, s)
}

// Transact gives work a transaction for up to limit. When it returns, that has
// been rolled back or its backend ended.
func (r *Role) Transact(ctx context.Context, limit time.Duration, work func(*Transaction) error) error {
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
			s, err = openSession(ctx, &r.Config.Config)
			if err != nil {
				return fault.New(fault.Outage, err)
			}
		}
		// A session can die in the pool. Nothing has run on it then, so take another.
		if err := r.supervise(ctx, s, limit, work); !pooled || !errors.Is(err, errNotBegun) {
			return err
		}
	}
}

// ErrNoSharedSnapshot retires the run's session, which after a failover may still be on the old server.
var ErrNoSharedSnapshot = errors.New("cannot join the run's snapshot: database_url and pattern_url must reach one database")

var errNotBegun = errors.New("could not begin a transaction")

func (r *Role) supervise(parent context.Context, s *Conn, limit time.Duration, work func(*Transaction) error) error {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	defer r.Keeper.claim(s.pid, abort)()
	defer context.AfterFunc(r.closed, func() { abort(errClosed) })()
	defer time.AfterFunc(limit, func() { abort(findings.Errorf("the pattern passed the time limit of %s", limit)) }).Stop()

	// The backend is ended from another goroutine, since this one may be stuck in the sink.
	ended := make(chan struct{})
	end := func() {
		s.interrupt()
		r.Keeper.terminate(s)
		s.close()
		close(ended)
	}
	disarm := context.AfterFunc(ctx, end)

	t := begin(ctx, r, s)
	err := work(t)
	resetErr := t.Rollback()
	s.uses++
	switch {
	case !disarm():
		<-ended
	case resetErr != nil:
		end()
	case s.uses >= maxSessionUses, t.Snapshot == "", errors.Is(err, ErrNoSharedSnapshot):
		s.close()
	default:
		r.putIdle(s)
	}
	return t.explain(parent, err)
}
