package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

func feedPath(name, rest string) string { return "/v1/feeds/" + url.PathEscape(name) + rest }

// ApplyFeed stores a definition, given as YAML or as a workbook.
func (c *Client) ApplyFeed(ctx context.Context, definition Upload) (*AppliedFeed, error) {
	return decode[AppliedFeed](ctx, c, withFile(definition, "/v1/feeds", url.Values{}))
}

// Feeds lists the feeds.
func (c *Client) Feeds(ctx context.Context) (*FeedList, error) {
	return decode[FeedList](ctx, c, get("/v1/feeds", nil))
}

// Feed describes a feed with a version of its definition; zero is the latest.
func (c *Client) Feed(ctx context.Context, name string, version int) (*Feed, error) {
	return decode[Feed](ctx, c, get(feedPath(name, ""), queryOf(Target{Version: version})))
}

// RemoveFeed stops a feed, and keeps its rows and history.
func (c *Client) RemoveFeed(ctx context.Context, name string) (*FeedStatus, error) {
	return decode[FeedStatus](ctx, c, request{method: http.MethodDelete, path: feedPath(name, "")})
}

// RunFeed runs a feed on a file or, if that has no body, on its own source, and waits for the outcome.
func (c *Client) RunFeed(ctx context.Context, name string, file Upload, run FeedRun) (*LoadRun, error) {
	return c.startRun(ctx, withFile(file, feedPath(name, "/runs"), queryOf(run)))
}

// AcceptFeed applies a feed's held run. Zero is its only one.
func (c *Client) AcceptFeed(ctx context.Context, name string, run int64) (*LoadRun, error) {
	return c.decideFeed(ctx, name, run, "accept")
}

// RejectFeed drops a feed's held run. Zero is its only one.
func (c *Client) RejectFeed(ctx context.Context, name string, run int64) (*LoadRun, error) {
	return c.decideFeed(ctx, name, run, "reject")
}

// UndoFeed backs a run out, and returns the run that does so.
func (c *Client) UndoFeed(ctx context.Context, name string, run int64) (*LoadRun, error) {
	return c.decideFeed(ctx, name, run, "undo")
}

func (c *Client) decideFeed(ctx context.Context, name string, run int64, action string) (*LoadRun, error) {
	query := url.Values{"run": {fmt.Sprint(run)}}
	return changing(decode[LoadRun](ctx, c, request{method: http.MethodPost, path: feedPath(name, "/"+action), query: query}))
}

// DraftFeed writes to w a definition proposed from a sample.
func (c *Client) DraftFeed(ctx context.Context, sample Upload, draft Draft, w io.Writer) error {
	return c.download(ctx, withFile(sample, "/v1/feed-drafts", queryOf(draft)), w)
}

// FeedAsOf writes to w each entity of a history feed, with what each source last said of it up to a day.
func (c *Client) FeedAsOf(ctx context.Context, name string, asOf AsOf, w io.Writer) error {
	return c.download(ctx, get(feedPath(name, "/as-of"), queryOf(asOf)), w)
}
