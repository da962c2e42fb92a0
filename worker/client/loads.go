package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func loadPath(run int64, rest string) string { return fmt.Sprint("/v1/loads/", run, rest) }

// Load writes a file to a table, matching columns by header. If the answer is lost, it asks
// what became of the run, and returns an [OutcomeUnknown] error only if it cannot find out.
// If ctx ends, the run is stopped.
func (c *Client) Load(ctx context.Context, table string, file Upload, options LoadOptions) (*LoadRun, error) {
	return c.startRun(ctx, withFile(file, "/v1/tables/"+url.PathEscape(table)+"/records", queryOf(options)))
}

// Loads lists a page of runs.
func (c *Client) Loads(ctx context.Context, filter LoadFilter) (*LoadList, error) {
	return decode[LoadList](ctx, c, get("/v1/loads", queryOf(filter)))
}

// LoadRun describes a run.
func (c *Client) LoadRun(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, get(loadPath(run, ""), nil))
}

// Rejects lists a page of a run's rejects.
func (c *Client) Rejects(ctx context.Context, run int64, filter RejectFilter) (*RejectList, error) {
	return decode[RejectList](ctx, c, get(loadPath(run, "/rejects"), queryOf(filter)))
}

// RejectsFile writes a run's rejects to w with their original fields, to be corrected and loaded.
func (c *Client) RejectsFile(ctx context.Context, run int64, onlyOpen bool, w io.Writer) error {
	query := url.Values{}
	put(query, "open", onlyOpen)
	return c.download(ctx, get(loadPath(run, "/rejects.csv"), query), w)
}

// RejectsWorkbook is [Client.RejectsFile] for a spreadsheet: an xlsx workbook of text cells.
func (c *Client) RejectsWorkbook(ctx context.Context, run int64, onlyOpen bool, w io.Writer) error {
	query := url.Values{}
	put(query, "open", onlyOpen)
	return c.download(ctx, get(loadPath(run, "/rejects.xlsx"), query), w)
}

// LoadChanges writes to w every change that a held run would make.
func (c *Client) LoadChanges(ctx context.Context, run int64, format tabular.Format, w io.Writer) error {
	return c.download(ctx, get(loadPath(run, "/changes"), url.Values{"format": {string(format)}}), w)
}

// Dismiss closes a run's open rejects, and returns the run as it then is.
func (c *Client) Dismiss(ctx context.Context, run int64, dismissal Dismissal) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, withJSON(http.MethodPost, loadPath(run, "/dismiss"), dismissal))
}

// AcceptLoad applies exactly what a held run previewed.
func (c *Client) AcceptLoad(ctx context.Context, run int64) (*LoadRun, error) {
	return changing(decode[LoadRun](ctx, c, request{method: http.MethodPost, path: loadPath(run, "/accept")}))
}

// StopLoad fails a run that is running, or that waits for its turn.
func (c *Client) StopLoad(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: loadPath(run, "/stop")})
}

// RejectLoad drops a held run.
func (c *Client) RejectLoad(ctx context.Context, run int64) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: loadPath(run, "/reject")})
}
