package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/messages"
)

func callPath(id, rest string) string { return "/v1/calls/" + url.PathEscape(id) + rest }

// Calls lists one page of calls.
func (c *Client) Calls(ctx context.Context, filter CallFilter) (*CallList, error) {
	return decode[CallList](ctx, c, get("/v1/calls", queryOf(filter)))
}

// Call describes a version of a call; zero is the latest.
func (c *Client) Call(ctx context.Context, id string, version int) (*Call, error) {
	return decode[Call](ctx, c, get(callPath(id, ""), queryOf(Target{Version: version})))
}

// Decide takes an action, and returns the call as it then is.
func (c *Client) Decide(ctx context.Context, id string, action messages.Action, decision Decision) (*Call, error) {
	return decode[Call](ctx, c, withJSON(http.MethodPost, callPath(id, "/"+string(action)), decision))
}

// Rows writes a result's rows to w, from the very pages that leave.
func (c *Client) Rows(ctx context.Context, id string, preview Preview, w io.Writer) error {
	return c.download(ctx, get(callPath(id, "/rows"), queryOf(preview)), w)
}

// Summary describes a result's columns.
func (c *Client) Summary(ctx context.Context, id string, target Target) (*ResultSummary, error) {
	return decode[ResultSummary](ctx, c, get(callPath(id, "/summary"), queryOf(target)))
}

// Save writes a sent result to w as a signed file that `datacall verify` checks.
func (c *Client) Save(ctx context.Context, id string, target Target, w io.Writer) error {
	return c.download(ctx, get(callPath(id, "/saved"), queryOf(target)), w)
}

// Compare returns the difference from the last approved pattern of the same name, or nil.
func (c *Client) Compare(ctx context.Context, proposal Proposal) (*Precedent, error) {
	comparison, err := decode[Comparison](ctx, c, withJSON(http.MethodPost, "/v1/compare", proposal))
	if err != nil {
		return nil, err
	}
	return comparison.Precedent, nil
}

// Audit returns a call's trail, checked.
func (c *Client) Audit(ctx context.Context, id string) (*Audit, error) {
	return decode[Audit](ctx, c, get(callPath(id, "/audit"), nil))
}

// Refused lists the latest inbound messages that were not taken.
func (c *Client) Refused(ctx context.Context) (*RefusedList, error) {
	return decode[RefusedList](ctx, c, get("/v1/refused", nil))
}

// Resume publishes every paused result again, and lets policy send and release again.
func (c *Client) Resume(ctx context.Context) (*Resumed, error) {
	return decode[Resumed](ctx, c, request{method: http.MethodPost, path: "/v1/resume"})
}

// Refresh asks the node for outstanding calls, and fetches those that the carrier lacks.
func (c *Client) Refresh(ctx context.Context) (*Refreshed, error) {
	return decode[Refreshed](ctx, c, request{method: http.MethodPost, path: "/v1/refresh"})
}

// Total writes a result to w, beside the total of other carriers' that the node has shared.
func (c *Client) Total(ctx context.Context, id string, preview Preview, w io.Writer) error {
	return c.download(ctx, get(callPath(id, "/total"), queryOf(preview)), w)
}
