package calls

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

// StoredResult is a run's result, read from the same pages that leave.
type StoredResult struct {
	*messages.Result
	Manifest messages.Manifest
	Digest   messages.Digest
	State    messages.State
	// Stale is as of the last check.
	Stale bool
	// signed is nil until the result has been sent: a signature says that it was.
	signed *messages.SignedManifest
}

// Result opens a run's result for a reviewer. A digest, if given, must be that result's.
func (s *Service) Result(ctx context.Context, by client.Caller, id string, target client.Target, digest messages.Digest) (stored *StoredResult, err error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	err = s.inspect(ctx, id, func(c *call) error {
		v, run, err := c.target(target)
		if err != nil {
			return err
		}
		o := v.outcome(run)
		switch {
		case v.stateOf(run) == messages.StateApproved || v.stateOf(run) == messages.StateRunning:
			return client.Conflict("%s is %s, and has no result yet: try again once it is held", id, v.stateOf(run))
		case o == nil || o.digest == "":
			return client.Conflict("%s is %s, and has no result", id, v.stateOf(run))
		case o.bundle == nil:
			return client.Conflict("%s is %s, and the rows of run %d have been deleted", id, v.State, run)
		case digest != "" && digest != o.digest:
			return client.Conflict("%s has moved on to another result", id)
		}
		if err := c.loadManifest(ctx, v, o); err != nil {
			return err
		}
		stored = &StoredResult{Digest: o.digest, State: o.state, Stale: o.stale != ""}
		if err := json.Unmarshal(o.manifest, &stored.Manifest); err != nil {
			return err
		}
		stored.Result = stored.Manifest.Result(func(ctx context.Context, number int) ([]byte, error) {
			return s.ledger.Part(ctx, *o.bundle, number)
		})
		if o.sentBy != "" {
			stored.signed = new(s.signer.Sign(o.manifest))
		}
		return nil
	})
	return stored, err
}

// Write renders one result set, counted from 1, or all of them for zero.
func (r *StoredResult) Write(ctx context.Context, w io.Writer, format tabular.Format, set int) error {
	if set > len(r.Sets) {
		return client.Invalid("there is no result set %d: the result has %d", set, len(r.Sets))
	}
	err := writers.WriteResult(ctx, w, r.Result, writers.ResultOptions{Format: format, Set: set, About: append(
		writers.ManifestFacts(&r.Manifest, r.Digest), writers.TextFact("state", string(r.State)), writers.BoolFact("stale", r.Stale))})
	if errors.Is(err, writers.ErrTooLargeForXLSX) {
		return client.Invalid("%v", err)
	}
	return err
}

// Save writes the carrier's own proof of what left.
func (r *StoredResult) Save(ctx context.Context, w io.Writer) error {
	if r.signed == nil {
		return client.Conflict("only a result that was sent has a signature to save")
	}
	return saved.Write(ctx, w, *r.signed, r.Page)
}
