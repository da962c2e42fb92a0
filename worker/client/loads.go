package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/sqlexec/bulk"
)

// Upload is a file that is streamed to the worker. Its name tells its format.
type Upload struct {
	Name string
	Body io.Reader
}

// RunOptions are those that a load and a feed's run share.
type RunOptions struct {
	DryRun       bool   `query:"dry_run" doc:"Preview the changes, and make none"`
	ExpectCount  string `query:"expect_count" pattern:"^[0-9]{0,18}$" doc:"Hold the run unless it reads this many records"`
	ExpectAmount string `query:"expect_amount" doc:"Hold the run unless its control amounts add up to this"`
}

func (o RunOptions) values() url.Values {
	query := url.Values{}
	put(query, "dry_run", o.DryRun)
	put(query, "expect_count", o.ExpectCount)
	put(query, "expect_amount", o.ExpectAmount)
	return query
}

// LoadOptions say how a file is written to a table.
type LoadOptions struct {
	RunOptions
	Mode   bulk.Mode `query:"mode" enum:"insert,update,upsert" default:"insert"`
	Key    []string  `query:"key,explode" doc:"The columns or the name of a unique key; by default the first that the file has, the primary key first"`
	Ignore []string  `query:"ignore,explode" doc:"Columns of the file to leave out, or *"`
	Amount string    `query:"amount" doc:"A numeric column to add up in the control totals"`
	Read   string    `query:"read" doc:"File and value settings as YAML or JSON, such as {date_order: mdy}"`
}

// LoadFilter selects runs.
type LoadFilter struct {
	Feed        string    `query:"feed" pattern:"^[^\\x00]*$"`
	Table       string    `query:"table" pattern:"^[^\\x00]*$"`
	State       LoadState `query:"state" enum:"running,applied,held,dropped,failed,dry_run,undone"`
	OpenRejects bool      `query:"open_rejects" doc:"Only runs with rejects that are neither corrected nor dismissed"`
	Before      int64     `query:"before" minimum:"0" doc:"The next of the page before"`
	Limit       int       `query:"limit" minimum:"0" maximum:"1000" doc:"50 by default"`
}

// RejectFilter selects a run's rejects.
type RejectFilter struct {
	Open  bool  `query:"open" doc:"Only those that are neither corrected nor dismissed"`
	After int64 `query:"after" minimum:"0" doc:"The next of the page before"`
	Limit int   `query:"limit" minimum:"0" maximum:"10000" doc:"1000 by default"`
}

// Dismissal declares that rejects will not be corrected, and that results need not count them.
type Dismissal struct {
	Lines  []int64 `json:"lines,omitempty" doc:"All of the run's by default"`
	Reason string  `json:"reason,omitempty" maxLength:"1000" pattern:"^[^\\x00]*$"`
}

func (u Upload) request(path string, query url.Values) request {
	put(query, "file", u.Name)
	return request{method: http.MethodPost, path: path, query: query, body: u.Body, contentType: "application/octet-stream"}
}

func loadPath(run int64, rest string) string { return fmt.Sprint("/v1/loads/", run, rest) }

// Load writes a file to a table, matching columns by header.
func (c *Client) Load(ctx context.Context, table string, file Upload, options LoadOptions) (*LoadRun, error) {
	query := options.values()
	query["key"], query["ignore"] = options.Key, options.Ignore
	put(query, "mode", options.Mode)
	put(query, "amount", options.Amount)
	put(query, "read", options.Read)
	return decode[LoadRun](ctx, c, file.request("/v1/tables/"+url.PathEscape(table)+"/records", query))
}

// Loads lists a page of runs.
func (c *Client) Loads(ctx context.Context, filter LoadFilter) (*LoadList, error) {
	query := url.Values{}
	put(query, "feed", filter.Feed)
	put(query, "table", filter.Table)
	put(query, "state", filter.State)
	put(query, "open_rejects", filter.OpenRejects)
	put(query, "before", filter.Before)
	put(query, "limit", filter.Limit)
	return decode[LoadList](ctx, c, get("/v1/loads", query))
}

// LoadRun describes a run.
func (c *Client) LoadRun(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, get(loadPath(run, ""), nil))
}

// Rejects lists a page of a run's rejects.
func (c *Client) Rejects(ctx context.Context, run int64, filter RejectFilter) (*RejectList, error) {
	query := url.Values{}
	put(query, "open", filter.Open)
	put(query, "after", filter.After)
	put(query, "limit", filter.Limit)
	return decode[RejectList](ctx, c, get(loadPath(run, "/rejects"), query))
}

// RejectsFile writes a run's rejects to w with their original fields, to be corrected and loaded.
func (c *Client) RejectsFile(ctx context.Context, run int64, onlyOpen bool, w io.Writer) error {
	query := url.Values{}
	put(query, "open", onlyOpen)
	return c.download(ctx, get(loadPath(run, "/rejects.csv"), query), w)
}

// Dismiss closes a run's open rejects, and returns the run as it then is.
func (c *Client) Dismiss(ctx context.Context, run int64, dismissal Dismissal) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, withJSON(http.MethodPost, loadPath(run, "/dismiss"), dismissal))
}

// AcceptLoad applies exactly what a held run previewed.
func (c *Client) AcceptLoad(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: loadPath(run, "/accept")})
}

// RejectLoad drops a held run.
func (c *Client) RejectLoad(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: loadPath(run, "/reject")})
}
