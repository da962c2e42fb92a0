package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// FeedStatus is a feed's latest version, and how it stands.
type FeedStatus struct {
	Name        string   `json:"name"`
	Version     int      `json:"version"`
	Description string   `json:"description,omitempty"`
	Template    bool     `json:"template,omitempty" doc:"It is only for other feeds to extend"`
	Extends     string   `json:"extends,omitempty"`
	Tables      []string `json:"tables"`
	Source      string   `json:"source,omitempty" doc:"Empty if it takes only uploads"`
	Schedule    string   `json:"schedule,omitempty"`

	NextRun     *time.Time `json:"next_run,omitempty"`
	LastSuccess *time.Time `json:"last_success,omitempty"`
	LastState   LoadState  `json:"last_state,omitempty" doc:"Of its latest run, dry runs aside"`
	Late        bool       `json:"late"`
	Held        []int64    `json:"held" doc:"The runs that wait for a person"`
	OpenRejects int64      `json:"open_rejects"`
}

// Feed is a feed with one version of its definition, and its latest runs.
type Feed struct {
	FeedStatus
	Definition string        `json:"definition" doc:"As YAML, as it was applied"`
	Resolved   string        `json:"resolved" doc:"The same with its template filled in"`
	Versions   []FeedVersion `json:"versions" doc:"Newest first"`
	Runs       []LoadRun     `json:"runs" doc:"The latest 20, with their counts only"`
}

// FeedVersion is one applied definition.
type FeedVersion struct {
	Version   int       `json:"version"`
	AppliedAt time.Time `json:"applied_at"`
	AppliedBy string    `json:"applied_by"`
}

// FeedList is every feed and template, by name.
type FeedList struct {
	Feeds []FeedStatus `json:"feeds"`
}

// AppliedFeed is the outcome of applying a definition.
type AppliedFeed struct {
	Name      string   `json:"name"`
	Version   int      `json:"version"`
	Changed   bool     `json:"changed" doc:"False if the latest version was the same"`
	Extenders []string `json:"extenders,omitempty" doc:"The feeds that extend it, and got a new version too"`
}

// FeedRun says how a feed is to be run.
type FeedRun struct {
	RunOptions
	Params  []string `query:"param,explode" doc:"NAME=VALUE"`
	Full    bool     `query:"full" doc:"Rewrite all of the feed's rows, changed or not"`
	Replace string   `query:"replace" doc:"A period whose rows this file replaces: 2025, 2025-Q1, 2025-03, or FIRST..LAST"`
	Read    string   `query:"read" doc:"File and value settings as YAML or JSON, over the feed's own"`
}

// Draft asks for a definition to be proposed from a sample.
type Draft struct {
	Table string `query:"table" required:"true"`
	Name  string `query:"name" doc:"The table's by default"`
	Sheet bool   `query:"sheet" doc:"A workbook to edit, in place of YAML"`
	Read  string `query:"read" doc:"File and value settings as YAML or JSON"`
}

// AsOf asks what was known of entities on a day.
type AsOf struct {
	Date   string         `query:"date" required:"true" format:"date"`
	Key    []string       `query:"key,explode" doc:"One entity's key, a value for each of its columns; all by default"`
	Format tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx" default:"csv"`
}

func feedPath(name, rest string) string { return "/v1/feeds/" + url.PathEscape(name) + rest }

// ApplyFeed stores a definition, given as YAML or as a workbook.
func (c *Client) ApplyFeed(ctx context.Context, definition Upload) (*AppliedFeed, error) {
	return decode[AppliedFeed](ctx, c, definition.request("/v1/feeds", url.Values{}))
}

// Feeds lists the feeds.
func (c *Client) Feeds(ctx context.Context) (*FeedList, error) {
	return decode[FeedList](ctx, c, get("/v1/feeds", nil))
}

// Feed describes a feed with a version of its definition; zero is the latest.
func (c *Client) Feed(ctx context.Context, name string, version int) (*Feed, error) {
	return decode[Feed](ctx, c, get(feedPath(name, ""), Target{Version: version}.values()))
}

// RemoveFeed stops a feed, and keeps its rows and history.
func (c *Client) RemoveFeed(ctx context.Context, name string) (*FeedStatus, error) {
	return decode[FeedStatus](ctx, c, request{method: http.MethodDelete, path: feedPath(name, "")})
}

// RunFeed runs a feed on a file or, if that has no body, on its own source, and waits for the outcome.
func (c *Client) RunFeed(ctx context.Context, name string, file Upload, run FeedRun) (*LoadRun, error) {
	query := run.values()
	query["param"] = run.Params
	put(query, "full", run.Full)
	put(query, "replace", run.Replace)
	put(query, "read", run.Read)
	return decode[LoadRun](ctx, c, file.request(feedPath(name, "/runs"), query))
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
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: feedPath(name, "/"+action), query: url.Values{"run": {fmt.Sprint(run)}}})
}

// DraftFeed writes to w a definition proposed from a sample.
func (c *Client) DraftFeed(ctx context.Context, sample Upload, draft Draft, w io.Writer) error {
	query := url.Values{"table": {draft.Table}}
	put(query, "name", draft.Name)
	put(query, "sheet", draft.Sheet)
	put(query, "read", draft.Read)
	return c.download(ctx, sample.request("/v1/feed-drafts", query), w)
}

// FeedAsOf writes to w each entity of a history feed, with what each source last said of it up to a day.
func (c *Client) FeedAsOf(ctx context.Context, name string, asOf AsOf, w io.Writer) error {
	query := url.Values{"date": {asOf.Date}, "key": asOf.Key}
	put(query, "format", asOf.Format)
	return c.download(ctx, get(feedPath(name, "/as-of"), query), w)
}
