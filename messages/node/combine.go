package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
)

// Combination is the sum of the released results of a call.
type Combination struct {
	// Result's omissions are the totals of the included carriers'.
	*messages.Result
	Version int
	// Included are the carriers in the sum. Partial are those of them that left
	// records out, and Suppressed those that left small rows out. Correcting
	// have started a later run, and are in the sum with their earlier result.
	Included, Partial, Suppressed, Correcting []string
	// Unchecked are those in the sum that have no enrolled key.
	Unchecked []string
	// Missing are the carriers that are not in the sum, and Notes what the others said as they sent.
	Missing, Notes []Remark
	Shortfalls     Shortfalls
	// Dropped are the columns that are neither keys nor additive, and so cannot be combined.
	Dropped []string
}

// Remark is something to know about one carrier.
type Remark struct{ Org, Text string }

func (r Remark) String() string { return fmt.Sprintf("%s (%s)", r.Org, r.Text) }

// Combine adds up the recipients' released results by the pattern's keys. It
// waits for carriers that may still send, and confirms receipt of every result
// that it verifies, since a carrier releases only after that.
func (c *Client) Combine(ctx context.Context, recipients []Published, wait time.Duration) (*Combination, error) {
	deliveries, absences := make([]*Delivery, len(recipients)), make([]error, len(recipients))
	var group errgroup.Group
	for i, recipient := range recipients {
		group.Go(func() error {
			deliveries[i], absences[i] = c.released(ctx, recipient, wait)
			if _, absent := errors.AsType[*NoResultError](absences[i]); !absent && absences[i] != nil {
				return fmt.Errorf("%s: %w", recipient.Org, absences[i])
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	combination := new(Combination)
	var included []*Delivery
	for i, d := range deliveries {
		org := recipients[i].Org
		if absent, ok := errors.AsType[*NoResultError](absences[i]); ok {
			combination.Missing = append(combination.Missing, Remark{org, absent.brief()})
			continue
		}
		if len(included) > 0 && (d.Manifest.Version != combination.Version || d.Manifest.Approval != included[0].Manifest.Approval) {
			return nil, fmt.Errorf(
				"cannot combine mixed versions: %s answered version %d, and %s version %d or another pattern; publish one version to both",
				combination.Included[0], combination.Version, org, d.Manifest.Version)
		}
		included = append(included, d)
		combination.include(d)
	}
	if len(included) == 0 {
		return nil, fmt.Errorf("no carrier has released a result: %v", combination.Missing)
	}
	if err := combination.add(ctx, included); err != nil {
		return nil, err
	}
	for _, d := range included {
		total := combination.Result
		total.Excluded += d.Excluded
		total.Suppressed += d.Suppressed
		total.Rejected += d.Rejected
		total.Invalid += d.Invalid
	}
	combination.Shortfalls = findShortfalls(included)
	return combination, nil
}

// include counts a carrier's result in, and notes what there is to say of it.
func (combination *Combination) include(d *Delivery) {
	org := d.Manifest.Org
	combination.Version = d.Manifest.Version
	combination.Included = append(combination.Included, org)
	if d.Excluded+d.Rejected > 0 {
		combination.Partial = append(combination.Partial, org)
	}
	if d.Rerun != "" {
		combination.Correcting = append(combination.Correcting, org)
	}
	if d.Suppressed > 0 {
		combination.Suppressed = append(combination.Suppressed, org)
	}
	if !d.Trusted {
		combination.Unchecked = append(combination.Unchecked, org)
	}
	if d.Note != "" {
		combination.Notes = append(combination.Notes, Remark{org, d.Note})
	}
}

// releaseGrace is how long a carrier's policy gets to answer a receipt with a release.
const releaseGrace = 2 * time.Second

// released does not wait for a carrier that is offline.
func (c *Client) released(ctx context.Context, of Published, wait time.Duration) (*Delivery, error) {
	if _, online := c.ask(ctx, of.Org, of.CallID); !online {
		wait = 0
	}
	d, err := c.Result(ctx, of, wait)
	if err != nil {
		return nil, err
	}
	if !d.received {
		if err := d.Verify(ctx); err != nil {
			return nil, err
		}
		if err := c.Confirm(ctx, d); err != nil {
			return nil, err
		}
		d, err = c.awaitReceipt(ctx, of)
	}
	if err == nil && !d.Released {
		err = &NoResultError{Published: of, State: "not released"}
	}
	return d, err
}

// awaitReceipt reads the result again until the carrier has taken its receipt, or releaseGrace is over.
func (c *Client) awaitReceipt(ctx context.Context, of Published) (*Delivery, error) {
	until := time.Now().Add(releaseGrace)
	for {
		d, err := c.Result(ctx, of, 0)
		if err != nil || d.received || time.Now().After(until) {
			return d, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func sameName(a, b messages.Column) bool { return a.Name == b.Name }

func (combination *Combination) add(ctx context.Context, deliveries []*Delivery) error {
	first := deliveries[0]
	var pages messages.MemoryPages
	var specs []messages.ResultSpec
	for _, set := range first.Sets {
		specs = append(specs, set.ResultSpec)
	}
	pager := messages.NewPager(specs, &pages)
	for i, set := range first.Sets {
		totals, err := newTotals(i, set)
		if err != nil {
			return err
		}
		combination.Dropped = append(combination.Dropped, totals.dropped...)
		for _, d := range deliveries {
			if len(d.Sets) != len(first.Sets) || !slices.EqualFunc(d.Sets[i].Columns, set.Columns, sameName) {
				return fmt.Errorf("cannot combine: %s and %s returned different columns", first.Manifest.Org, d.Manifest.Org)
			}
			if err := d.Rows(ctx, i, totals.add); err != nil {
				return fmt.Errorf("%s: %w", d.Manifest.Org, err)
			}
		}
		if err := totals.writeTo(pager); err != nil {
			return err
		}
	}
	sets, err := pager.Finish()
	combination.Result = &messages.Result{Sets: sets, Page: pages.Page}
	return err
}
