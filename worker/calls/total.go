package calls

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

// keepTotal keeps the first total that the node shares for a call, and refuses any other.
func (c *call) keepTotal(ctx context.Context, notice messages.Notice) error {
	total, _ := json.Marshal(notice.Total) // Nothing in it can fail to encode.
	var earlier []byte
	c.tx.Queue(`SELECT (SELECT total FROM call_totals
		WHERE call_id = $1)`, c.id).QueryRow(func(row pgx.Row) error { return row.Scan(&earlier) })
	if err := c.tx.Flush(ctx); err != nil || bytes.Equal(earlier, total) {
		return err
	}
	if earlier != nil {
		return messages.Refuse(messages.CodeConflict, "call %s already has a total, and a second would give away the carriers "+
			"between them", c.id)
	}
	c.tx.Queue(`INSERT INTO call_totals VALUES ($1, $2, $3, $4)`, c.id, notice.Version, notice.Total.Carriers, total)
	if v := c.version(notice.Version); v != nil {
		c.record(v, step{action: "total", actor: model.ActorNode, note: fmt.Sprintf("of %d other carriers", notice.Total.Carriers)}, nil)
		c.tell(v, "call.total", "has a total of other carriers' figures, which `datacall calls total` shows beside yours")
	}
	return nil
}

// keepTotalPage may come before or after its total, against which it is checked when it is read.
func (c *call) keepTotalPage(notice messages.Notice) {
	c.tx.Queue(`INSERT INTO call_total_pages VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, c.id, notice.Number, notice.Page)
}

// dropTotal deletes other carriers' figures once the version that they were shared for is closed.
func (c *call) dropTotal(v *version) {
	c.tx.Queue(`DELETE FROM call_total_pages p USING call_totals t WHERE (p.call_id, t.call_id, t.version) = ($1, $1, $2)`, c.id, v.Version)
}

// Total opens a run's result for a reviewer, with the total of other carriers that the node has shared for its version.
func (s *Service) Total(ctx context.Context, by model.Caller, name string, target model.Target) (*results.WithTotal, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	shown := new(results.WithTotal)
	err = s.inspect(ctx, id, func(c *call) error {
		v, o, err := c.targetResult(target)
		if err != nil {
			return err
		}
		if err := c.loadTotal(ctx, v, shown); err != nil {
			return err
		}
		shown.Own, err = c.openResult(ctx, v, o)
		return err
	})
	return shown, err
}

func (c *call) loadTotal(ctx context.Context, v *version, into *results.WithTotal) error {
	var total []byte
	var pages [][]byte
	c.tx.Queue(`SELECT (SELECT total FROM call_totals WHERE (call_id, version) = ($1, $2)),
		ARRAY(SELECT page FROM call_total_pages WHERE call_id = $1 ORDER BY number)`, c.id, v.Version).
		QueryRow(func(row pgx.Row) error { return row.Scan(&total, &pages) })
	if err := c.tx.Flush(ctx); err != nil {
		return err
	}
	if total == nil {
		return model.Conflict("the node has shared no total for version %d of %s", v.Version, c.name())
	}
	if v.State == messages.StateClosed {
		return model.Conflict("%s is closed, and the other carriers' total has been deleted", c.name())
	}
	if err := json.Unmarshal(total, &into.Total); err != nil {
		return err
	}
	into.Others = &messages.Result{Sets: into.Total.Sets, Page: new(messages.MemoryPages(pages)).Page}
	isWhole := into.Others.PageCount() == len(pages) && !errors.Is(into.Others.Verify(ctx), messages.ErrCorrupt)
	if into.Total.Approval != v.approvalDigest || !isWhole {
		return model.Conflict("the total of %s is not whole, or is of another pattern: run `datacall calls refresh`, or ask "+
			"the node", c.name())
	}
	return nil
}
