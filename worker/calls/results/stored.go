// Package results reads the rows of a run's result: to show them, to sum them up,
// to find small cells and to compare them with a later run's. It does no I/O of its own.
package results

import (
	"context"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

// Stored is a run's result, read from the same pages that leave.
type Stored struct {
	*messages.Result
	Manifest messages.Manifest
	Digest   messages.Digest
	State    messages.State
	// Stale is as of the last check.
	Stale bool
	// Disclosure is nil for a result of the first release.
	Disclosure *findings.Disclosure
	Books      books.Standing
	// Signed is nil until the result has been sent: a signature says that it was.
	Signed *messages.SignedManifest
}

// Write renders one result set, counted from 1, or all of them for zero.
func (r *Stored) Write(ctx context.Context, w io.Writer, format tabular.Format, set int) error {
	about := append(
		writers.ManifestFacts(&r.Manifest, r.Digest),
		writers.TextFact("state", string(r.State)),
		writers.BoolFact("stale", r.Stale),
	)
	return write(ctx, w, r.Result, writers.ResultOptions{Format: format, Set: set, About: about})
}

// Save writes the carrier's own proof of what left.
func (r *Stored) Save(ctx context.Context, w io.Writer) error {
	if r.Signed == nil {
		return model.Conflict("only a result that was sent has a signature to save")
	}
	return saved.Write(ctx, w, *r.Signed, r.Page)
}
