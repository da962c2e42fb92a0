package sqlexec

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
)

// Sandbox runs patterns against one HDS. It is safe for concurrent use.
type Sandbox struct {
	limits   Limits
	site     script.Site
	patterns *role
	// rehearsals and worker are nil where their URLs are not set.
	rehearsals *role
	worker     *link
	observer   *observer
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
		if s.worker, err = newLink("worker", config.WorkerURL); err != nil {
			return nil, err
		}
	}
	var rehearsalErr error
	var opening sync.WaitGroup
	if config.RehearsalURL != "" {
		opening.Go(func() {
			s.rehearsals, rehearsalErr = openRole(ctx, "rehearsal", config.RehearsalURL, hds.CheckRehearsalRole, config, s.worker)
		})
	}
	s.patterns, err = openRole(ctx, "pattern", config.PatternURL, hds.CheckPatternRole, config, s.worker)
	opening.Wait()
	err = cmp.Or(err, rehearsalErr)
	if err == nil {
		err = s.checkOneDatabase(ctx)
	}
	if err == nil {
		s.observer, err = openObserver(ctx, s.patterns, config)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) roles() []*role {
	return slices.DeleteFunc([]*role{s.patterns, s.rehearsals}, func(r *role) bool { return r == nil })
}

// Close ends the runs in progress, waits for them and disconnects.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		for _, r := range s.roles() {
			r.close()
		}
		if s.worker != nil {
			s.worker.disconnect()
		}
		if s.observer != nil {
			s.observer.pool.Close()
		}
	})
}

// Ping checks that the pattern role can reach the database. It does not wait for a free slot.
func (s *Sandbox) Ping(ctx context.Context) error {
	if s.patterns.closed.Err() != nil {
		return errClosed
	}
	k := s.patterns.keeper
	_, err := query(ctx, k.own, pgx.RowTo[bool], k.claimComment()+"SELECT true")
	return err
}

// ClaimRehearsal keeps [Sandbox.Reap] from ending a backend that the caller has opened on the rehearsal role.
func (s *Sandbox) ClaimRehearsal(pid uint32) (release func()) {
	return s.rehearsals.keeper.claim(pid, func(error) {})
}

// Reap ends the transactions on the sandbox's roles that no live sandbox claims,
// in this process or any other, and returns how many. A dead worker's claims end
// with its connection and a frozen one's after 10 seconds. Where it finds any, it
// takes 2 seconds to make sure.
func (s *Sandbox) Reap(ctx context.Context) (int, error) {
	var total int
	var failures error
	for _, r := range s.roles() {
		ended, err := r.keeper.reap(ctx)
		total, failures = total+ended, errors.Join(failures, err)
	}
	return total, failures
}
