package sqlexec

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Sandbox runs patterns against one HDS. It is safe for concurrent use.
type Sandbox struct {
	limits   session.Limits
	site     script.Site
	patterns *session.Role
	// rehearsals and worker are nil where their URLs are not set.
	rehearsals *session.Role
	worker     *session.Link
	observer   *survey.Observer
	rowFilters []string
	closing    sync.Once
}

// Open checks what the roles can really do, and refuses a pattern role that
// could write the HDS or read the ledger, a rehearsal role that could read the HDS,
// and URLs that reach different databases.
func Open(ctx context.Context, config Config) (*Sandbox, error) {
	config = config.orDefaults()
	err := config.validate()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{
		limits:     config.Limits,
		rowFilters: config.RowFilters,
		site:       script.Site{Org: config.Org, BaseSchema: config.Schemas.Base, PatternSchema: config.Schemas.Patterns},
	}
	if config.WorkerURL != "" {
		s.worker, err = session.NewLink("worker", config.WorkerURL)
		if err != nil {
			return nil, err
		}
	}
	open := func(purpose, url string, check session.RoleCheck) (*session.Role, error) {
		return session.OpenRole(ctx, session.RoleConfig{
			Purpose: purpose, URL: url, Check: check,
			Schemas: config.Schemas, Limits: config.Limits, Concurrency: config.Concurrency, Worker: s.worker,
		})
	}
	var rehearsalErr error
	var opening sync.WaitGroup
	if config.RehearsalURL != "" {
		opening.Go(func() {
			s.rehearsals, rehearsalErr = open("rehearsal", config.RehearsalURL, hds.CheckRehearsalRole)
		})
	}
	s.patterns, err = open("pattern", config.PatternURL, hds.CheckPatternRole)
	opening.Wait()
	err = cmp.Or(err, rehearsalErr)
	if err == nil {
		err = s.checkOneDatabase(ctx)
	}
	if err == nil {
		s.observer, err = survey.OpenObserver(ctx, s.patterns, config.WorkerURL, config.PatternURL)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) roles() []*session.Role {
	return slices.DeleteFunc([]*session.Role{s.patterns, s.rehearsals}, func(r *session.Role) bool { return r == nil })
}

// Close ends the runs in progress, waits for them and disconnects.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		for _, r := range s.roles() {
			r.Close()
		}
		if s.worker != nil {
			s.worker.Disconnect()
		}
		if s.observer != nil {
			s.observer.Close()
		}
	})
}

// Ping checks that the pattern role can reach the database. It does not wait for a free slot.
func (s *Sandbox) Ping(ctx context.Context) error { return s.patterns.Ping(ctx) }

// ClaimRehearsal keeps [Sandbox.Reap] from ending a backend that the caller has opened on the rehearsal role.
func (s *Sandbox) ClaimRehearsal(pid uint32) (release func()) {
	return s.rehearsals.Keeper.ClaimIdle(pid)
}

// Reap ends the transactions on the sandbox's roles that no live sandbox claims,
// in this process or any other, and returns how many. A dead worker's claims end
// with its connection and a frozen one's after 10 seconds. Where it finds any, it
// takes 2 seconds to make sure.
func (s *Sandbox) Reap(ctx context.Context) (int, error) {
	var total int
	var failures error
	for _, r := range s.roles() {
		ended, err := r.Keeper.Reap(ctx)
		total, failures = total+ended, errors.Join(failures, err)
	}
	return total, failures
}

// Present reads how the tables of an [Outcome] stand now, without running a pattern.
func (s *Sandbox) Present(ctx context.Context, tables []string) (survey.Present, error) {
	return s.observer.Present(ctx, tables)
}

// Activity tells cheaply which tables have been written lately.
func (s *Sandbox) Activity(ctx context.Context) ([]survey.TableActivity, error) {
	return s.observer.Activity(ctx)
}
