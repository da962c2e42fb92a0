package feeds

import (
	"context"
	"slices"

	"github.com/datacall/datacall/worker/model"
)

func (s *Service) held(ctx context.Context, name string) ([]int64, error) {
	standings, err := s.loads.Standings(ctx, name)
	if err != nil {
		return nil, err
	}
	return standings[0].Held, nil
}

// heldRun finds the run that a person means. Zero is the feed's only held one.
func (s *Service) heldRun(ctx context.Context, by model.Caller, name string, run int64) (int64, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return 0, err
	}
	if _, err := read(ctx, s.ledger.Pool(), name, 0); err != nil {
		return 0, err
	}
	switch held, err := s.held(ctx, name); {
	case err != nil:
		return 0, err
	case len(held) == 0:
		return 0, model.Conflict("%s has no held run", name)
	case run == 0 && len(held) == 1:
		return held[0], nil
	case !slices.Contains(held, run):
		return 0, model.Conflict("the held runs of %s are %v: name one", name, held)
	}
	return run, nil
}

// Accept applies exactly what a held run of the feed previewed.
func (s *Service) Accept(ctx context.Context, by model.Caller, name string, run int64) (*model.LoadRun, error) {
	run, err := s.heldRun(ctx, by, name, run)
	if err != nil {
		return nil, err
	}
	return s.loads.Accept(ctx, by, run)
}

// Reject drops a held run of the feed.
func (s *Service) Reject(ctx context.Context, by model.Caller, name string, run int64) (*model.LoadRun, error) {
	run, err := s.heldRun(ctx, by, name, run)
	if err != nil {
		return nil, err
	}
	return s.loads.Reject(ctx, by, run)
}

// Undo backs a run of the feed out, and returns the run that does so.
func (s *Service) Undo(ctx context.Context, by model.Caller, name string, run int64) (*model.LoadRun, error) {
	return s.loads.Undo(ctx, by, name, run)
}
