package feeds

import (
	"context"
	"slices"

	"github.com/datacall/datacall/worker/client"
)

func (s *Service) held(ctx context.Context, name string) (runs []int64, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT array_agg(id ORDER BY id) FROM load_runs WHERE state = 'held' AND feed = $1`, name).Scan(&runs)
	return runs, err
}

// heldRun finds the run that a person means. Zero is the feed's only held one.
func (s *Service) heldRun(ctx context.Context, by client.Caller, name string, run int64) (int64, error) {
	if err := by.Need(client.Reviewer); err != nil {
		return 0, err
	}
	if _, err := read(ctx, s.ledger.Pool(), name, 0); err != nil {
		return 0, err
	}
	switch held, err := s.held(ctx, name); {
	case err != nil:
		return 0, err
	case len(held) == 0:
		return 0, client.Conflict("%s has no held run", name)
	case run == 0 && len(held) == 1:
		return held[0], nil
	case !slices.Contains(held, run):
		return 0, client.Conflict("the held runs of %s are %v: name one", name, held)
	}
	return run, nil
}

// Accept applies exactly what a held run of the feed previewed.
func (s *Service) Accept(ctx context.Context, by client.Caller, name string, run int64) (*client.LoadRun, error) {
	run, err := s.heldRun(ctx, by, name, run)
	if err != nil {
		return nil, err
	}
	return s.loads.Accept(ctx, by, run)
}

// Reject drops a held run of the feed.
func (s *Service) Reject(ctx context.Context, by client.Caller, name string, run int64) (*client.LoadRun, error) {
	run, err := s.heldRun(ctx, by, name, run)
	if err != nil {
		return nil, err
	}
	return s.loads.Reject(ctx, by, run)
}

// Undo backs a run of the feed out, and returns the run that does so.
func (s *Service) Undo(ctx context.Context, by client.Caller, name string, run int64) (*client.LoadRun, error) {
	return s.loads.Undo(ctx, by, name, run)
}
