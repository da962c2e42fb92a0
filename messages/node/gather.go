package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// Gathering is the released results of a call, with what a report of them must say.
type Gathering struct {
	Deliveries []*Delivery
	Version    int
	// Included are the carriers in the sum. Partial are those of them that left
	// records out, and Suppressed those that blanked small figures. Correcting
	// have started a later run, and are in the sum with their earlier result.
	Included, Partial, Suppressed, Correcting []string
	// Unchecked are those in the sum that have no enrolled key.
	Unchecked []string
	// Missing are the carriers that are not in the sum, and Notes what the others said as they sent.
	Missing, Notes []Remark
	Shortfalls     Shortfalls
}

// Remark is something to know about one carrier.
type Remark struct{ Org, Text string }

func (r Remark) String() string { return fmt.Sprintf("%s (%s)", r.Org, r.Text) }

// Gather finds the recipients' released results, which must all answer one version. It
// waits for carriers that may still send, and confirms receipt of every result
// that it verifies, since a carrier releases only after that.
func (c *Client) Gather(ctx context.Context, recipients []Published, wait time.Duration) (*Gathering, error) {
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

	gathering := new(Gathering)
	var included []*Delivery
	for i, d := range deliveries {
		org := recipients[i].Org
		if absent, ok := errors.AsType[*NoResultError](absences[i]); ok {
			gathering.Missing = append(gathering.Missing, Remark{org, absent.brief()})
			continue
		}
		if len(included) > 0 && (d.Manifest.Version != gathering.Version || d.Manifest.Approval != included[0].Manifest.Approval) {
			return nil, fmt.Errorf(
				"cannot combine mixed versions: %s answered version %d, and %s version %d or another pattern; publish one version to both",
				gathering.Included[0], gathering.Version, org, d.Manifest.Version)
		}
		included = append(included, d)
		gathering.include(d)
	}
	if len(included) == 0 {
		return nil, fmt.Errorf("no carrier has released a result: %v", gathering.Missing)
	}
	gathering.Deliveries = included
	gathering.Shortfalls = findShortfalls(included)
	return gathering, nil
}

// include counts a carrier's result in, and notes what there is to say of it.
func (gathering *Gathering) include(d *Delivery) {
	org := d.Manifest.Org
	gathering.Version = d.Manifest.Version
	gathering.Included = append(gathering.Included, org)
	if d.Excluded+d.Rejected > 0 {
		gathering.Partial = append(gathering.Partial, org)
	}
	if d.Rerun != "" {
		gathering.Correcting = append(gathering.Correcting, org)
	}
	if d.Suppressed > 0 {
		gathering.Suppressed = append(gathering.Suppressed, org)
	}
	if !d.Trusted {
		gathering.Unchecked = append(gathering.Unchecked, org)
	}
	if d.Note != "" {
		gathering.Notes = append(gathering.Notes, Remark{org, d.Note})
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
		if err := c.verify(ctx, d); err != nil {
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

// verifyingAtOnce bounds the results whose pages are in memory together.
const verifyingAtOnce = 4

func (c *Client) verify(ctx context.Context, d *Delivery) error {
	c.verifying <- struct{}{}
	defer func() { <-c.verifying }()
	return d.Verify(ctx)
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
