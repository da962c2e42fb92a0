package results

import (
	"context"
	"errors"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/combine"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

// WithTotal is a run's result, with the total of other carriers' that the node has shared.
type WithTotal struct {
	Own    *Stored
	Total  messages.Total
	Others *messages.Result
}

// Write renders the two side by side: one result set, counted from 1, or all of them for zero.
func (r *WithTotal) Write(ctx context.Context, w io.Writer, format tabular.Format, set int) error {
	joined, err := combine.Beside(ctx, r.Own.Result, r.Others)
	if errors.Is(err, combine.ErrOtherColumns) {
		return model.Conflict("%v", err)
	}
	if err != nil {
		return err
	}
	defer joined.Close()
	about := []writers.Fact{writers.TextFact("id", r.Own.Manifest.CallID), writers.NumberFact("other_carriers", r.Total.Carriers)}
	return write(ctx, w, joined.Result, writers.ResultOptions{Format: format, Set: set, About: about})
}
