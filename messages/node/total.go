package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// FrozenTotal is the one total that a call's carriers can be shown.
type FrozenTotal struct {
	CallID  string         `json:"id"`
	Version int            `json:"version"`
	Total   messages.Total `json:"total"`
	// Runs has the run of each carrier that is in it. Only the node knows them.
	Runs map[string]int `json:"runs"`
}

func totalSubject(id string) string { return totalPrefix + id }

func totalPageSubject(id string, page messages.Digest) string {
	return totalPrefix + id + "." + string(page)
}

// Total returns a call's frozen total, or nil.
func (c *Client) Total(ctx context.Context, id string) (*FrozenTotal, error) {
	if err := messages.CheckID("the call id", id); err != nil {
		return nil, err
	}
	body, err := c.lookUp(ctx, totalSubject(id))
	if body == nil {
		return nil, err
	}
	frozen := new(FrozenTotal)
	return frozen, json.Unmarshal(body, frozen)
}

// Freeze makes a combination of the gathered results the call's total. If the call already has one, it returns that.
func (c *Client) Freeze(ctx context.Context, gathered *Gathering, combined *messages.Result) (*FrozenTotal, error) {
	if count := combined.PageCount(); count > messages.MaxTotalPages {
		return nil, fmt.Errorf("the total has %d pages of about 1 MB, and the most that can be shared is %d", count, messages.MaxTotalPages)
	}
	first := gathered.Deliveries[0].Manifest
	frozen := &FrozenTotal{CallID: first.CallID, Version: first.Version, Runs: map[string]int{}}
	frozen.Total = messages.Total{Approval: first.Approval, Carriers: len(gathered.Deliveries), Sets: combined.Sets}
	for _, delivery := range gathered.Deliveries {
		frozen.Runs[delivery.Manifest.Org] = delivery.Manifest.Run
	}
	if err := c.claimQuestion(ctx, frozen); err != nil {
		return nil, err
	}
	for number, described := range frozen.pages() {
		page, err := combined.Page(ctx, number)
		if err != nil {
			return nil, err
		}
		notice := &messages.Notice{
			Kind: messages.NoticeTotalPage, CallID: frozen.CallID, Version: frozen.Version, Number: number, Page: page,
		}
		body := messages.Encode(notice)
		if err := messages.Decode(body, notice); err != nil {
			return nil, fmt.Errorf("page %d of the total cannot be shared: %w", number, err)
		}
		if err := c.enter(ctx, totalPageSubject(frozen.CallID, described.SHA256), entry{body: body}); err != nil {
			return nil, err
		}
	}
	body, _ := json.Marshal(frozen) // Nothing in it can fail to encode.
	err := c.enter(ctx, totalSubject(frozen.CallID), entry{body: body}, jetstream.WithExpectLastSequencePerSubject(0))
	if err == nil {
		return frozen, nil
	}
	if earlier, _ := c.Total(ctx, frozen.CallID); earlier != nil {
		return earlier, nil
	}
	return nil, err
}

// claimQuestion refuses a total for a pattern and parameters that have one under another call's id.
func (c *Client) claimQuestion(ctx context.Context, frozen *FrozenTotal) error {
	subject := totalPrefix + string(frozen.Total.Approval) + ".call"
	err := c.enter(ctx, subject, entry{body: []byte(frozen.CallID)}, jetstream.WithExpectLastSequencePerSubject(0))
	if err == nil {
		return nil
	}
	earlier, _ := c.lookUp(ctx, subject) // Without one, the first error stands.
	switch string(earlier) {
	case "":
		return err
	case frozen.CallID:
		return nil
	}
	return fmt.Errorf("the call %s has the same pattern and parameters, and a second total would give away the carriers between the two. "+
		"If this call is for another period, give the pattern a parameter for it", earlier)
}

func (f *FrozenTotal) pages() iter.Seq2[int, messages.PageInfo] {
	return (&messages.Manifest{Sets: f.Total.Sets}).Pages()
}

// CheckStillReleased refuses a total from which a carrier has since withdrawn its result.
func (c *Client) CheckStillReleased(ctx context.Context, frozen *FrozenTotal) error {
	for org, run := range frozen.Runs {
		events, err := c.Events(ctx, org, frozen.CallID)
		if err != nil {
			return err
		}
		withdraws := func(e messages.Event) bool {
			return e.Version == frozen.Version && e.Run == run && e.State == messages.StateWithheld
		}
		if slices.ContainsFunc(events, withdraws) {
			return fmt.Errorf("%s has withdrawn its result, so the frozen total cannot be shared again, and a call never has a second", org)
		}
	}
	return nil
}

// Share sends a total to a carrier. It refuses one that is in it, which could subtract its own figures and be left with too few.
func (c *Client) Share(ctx context.Context, frozen *FrozenTotal, org string) error {
	if _, isIn := frozen.Runs[org]; isIn {
		return errors.New("its own result is in the total")
	}
	for number, described := range frozen.pages() {
		body, err := c.lookUp(ctx, totalPageSubject(frozen.CallID, described.SHA256))
		if err != nil {
			return err
		}
		var notice messages.Notice
		if err := messages.Decode(body, &notice); err != nil {
			return fmt.Errorf("the roster has lost page %d of the total: %w", number, err)
		}
		notice.Number = number // Two sets can have the same page.
		if err := c.notify(ctx, org, notice); err != nil {
			return err
		}
	}
	last := messages.Notice{Kind: messages.NoticeTotal, CallID: frozen.CallID, Version: frozen.Version, Total: &frozen.Total}
	return c.notify(ctx, org, last)
}
