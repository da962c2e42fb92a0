package calls

import (
	"context"
	"encoding/json"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Result opens a run's result for a reviewer. A digest, if given, must be that result's.
func (s *Service) Result(
	ctx context.Context, by model.Caller, id string, target model.Target, digest messages.Digest,
) (stored *results.Stored, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	err = s.inspect(ctx, id, func(c *call) error {
		v, run, err := c.target(target)
		if err != nil {
			return err
		}
		o, state := v.outcome(run), v.stateOf(run)
		switch {
		case isUnderWay(state):
			return model.Conflict("%s is %s, and has no result yet: try again once it is held", id, state)
		case o == nil || o.digest == "":
			return model.Conflict("%s is %s, and has no result", id, state)
		case o.bundle == nil:
			return model.Conflict("%s is %s, and the rows of run %d have been deleted", id, v.State, run)
		case digest != "" && digest != o.digest:
			return model.Conflict("%s has moved on to another result", id)
		}
		stored, err = c.openResult(ctx, v, o)
		return err
	})
	return stored, err
}

// openResult is for an outcome whose pages are kept.
func (c *call) openResult(ctx context.Context, v *version, o *outcome) (*results.Stored, error) {
	if err := c.loadManifest(ctx, v, o); err != nil {
		return nil, err
	}
	stored := &results.Stored{Digest: o.digest, State: o.state, Stale: o.stale != ""}
	if err := json.Unmarshal(o.manifest, &stored.Manifest); err != nil {
		return nil, err
	}
	stored.Result = stored.Manifest.Result(c.service.pagesOf(*o.bundle))
	if o.sentBy != "" {
		stored.Signed = new(c.service.signer.Sign(o.manifest))
	}
	return stored, nil
}

func (s *Service) pagesOf(bundle ledger.Bundle) messages.PageSource {
	return func(ctx context.Context, number int) ([]byte, error) { return s.ledger.Part(ctx, bundle, number) }
}
