package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// The carrier's actions that change no state, and of which the node is not told.
const (
	ActionRehearse messages.Action = "rehearse"
	ActionHold     messages.Action = "hold"
	ActionUnhold   messages.Action = "unhold"
	// ActionRecheck returns once it is known whether the result is stale.
	ActionRecheck messages.Action = "recheck"
)

// The entries of a trail that say what a recheck found, when that changes.
const (
	EntryStale   messages.Action = "stale"
	EntryCurrent messages.Action = "current"
)

// CallFilter selects calls. With no filter, a list has each call's latest version, newest first.
type CallFilter struct {
	State   messages.State `query:"state" doc:"Versions in this state"`
	Waiting bool           `query:"waiting" doc:"Versions that wait for a person, nearest deadline first"`
	Search  string         `query:"search" maxLength:"200" doc:"Part of the id, name, requester, jurisdiction or line"`
	After   string         `query:"after" doc:"The next of the page before"`
	Limit   int            `query:"limit" minimum:"0" maximum:"1000" doc:"50 by default"`
}

// Target picks a version and run of a call. Zero is the latest.
type Target struct {
	Version int `json:"version,omitempty" query:"version" minimum:"0"`
	Run     int `json:"run,omitempty" query:"run" minimum:"0"`
}

func (t Target) values() url.Values {
	query := url.Values{}
	put(query, "version", t.Version)
	put(query, "run", t.Run)
	return query
}

// Decision goes with an action.
type Decision struct {
	Target
	Digest   messages.Digest `json:"digest,omitempty" doc:"What the caller saw. The action is refused if the call has moved on"`
	Reason   string          `json:"reason,omitempty" doc:"The node is told the reason of a decline or withhold"`
	Note     string          `json:"note,omitempty" doc:"With send: a note for the node, such as what a correction corrects"`
	Stale    bool            `json:"stale,omitempty" doc:"Send or release the result even if it is stale"`
	LeaveOut bool            `json:"leave_out,omitempty" doc:"Rerun without the valid records that the last run names"`
}

// Preview asks for a result's rows.
type Preview struct {
	Target
	Digest messages.Digest `query:"digest" doc:"Refuse any other result"`
	Format tabular.Format  `query:"format" enum:"table,csv,json,jsonl,xlsx" default:"json"`
	Set    int             `query:"set" minimum:"0" doc:"One result set, from 1; all by default"`
}

func callPath(id, rest string) string { return "/v1/calls/" + url.PathEscape(id) + rest }

// Calls lists one page of calls.
func (c *Client) Calls(ctx context.Context, filter CallFilter) (*CallList, error) {
	query := url.Values{}
	put(query, "state", filter.State)
	put(query, "waiting", filter.Waiting)
	put(query, "search", filter.Search)
	put(query, "after", filter.After)
	put(query, "limit", filter.Limit)
	return decode[CallList](ctx, c, get("/v1/calls", query))
}

// Call describes a version of a call; zero is the latest.
func (c *Client) Call(ctx context.Context, id string, version int) (*Call, error) {
	return decode[Call](ctx, c, get(callPath(id, ""), Target{Version: version}.values()))
}

// Decide takes an action, and returns the call as it then is.
func (c *Client) Decide(ctx context.Context, id string, action messages.Action, decision Decision) (*Call, error) {
	return decode[Call](ctx, c, withJSON(http.MethodPost, callPath(id, "/"+string(action)), decision))
}

// Rows writes a result's rows to w, from the very pages that leave.
func (c *Client) Rows(ctx context.Context, id string, preview Preview, w io.Writer) error {
	query := preview.values()
	put(query, "digest", preview.Digest)
	put(query, "format", preview.Format)
	put(query, "set", preview.Set)
	return c.download(ctx, get(callPath(id, "/rows"), query), w)
}

// Summary describes a result's columns.
func (c *Client) Summary(ctx context.Context, id string, target Target) (*ResultSummary, error) {
	return decode[ResultSummary](ctx, c, get(callPath(id, "/summary"), target.values()))
}

// Save writes a sent result to w as a signed file that `datacall verify` checks.
func (c *Client) Save(ctx context.Context, id string, target Target, w io.Writer) error {
	return c.download(ctx, get(callPath(id, "/saved"), target.values()), w)
}

// Proposal is a pattern that no call carries yet.
type Proposal struct {
	Pattern messages.Pattern   `json:"pattern"`
	Params  messages.Arguments `json:"params,omitempty"`
}

// Comparison has no precedent if no pattern of that name has been approved.
type Comparison struct {
	Precedent *Precedent `json:"precedent,omitempty"`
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

// Refresh asks the node for outstanding calls, and fetches those that the carrier lacks.
func (c *Client) Refresh(ctx context.Context) (*Refreshed, error) {
	return decode[Refreshed](ctx, c, request{method: http.MethodPost, path: "/v1/refresh"})
}
