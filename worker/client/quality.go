package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// Edits lists the definition of one table, or of each that has any for "".
func (c *Client) Edits(ctx context.Context, table string) (*EditList, error) {
	query := url.Values{}
	put(query, "table", table)
	return decode[EditList](ctx, c, get("/v1/edits", query))
}

// ApplyEdits replaces the carrier's own definition of each table that the file names.
func (c *Client) ApplyEdits(ctx context.Context, file io.Reader) (*EditsApplied, error) {
	return decode[EditsApplied](ctx, c, request{method: http.MethodPost, path: "/v1/edits", body: file, contentType: "application/yaml"})
}

// CheckEdits finds the records that break edits.
func (c *Client) CheckEdits(ctx context.Context, check EditCheck) (*EditReport, error) {
	return decode[EditReport](ctx, c, get("/v1/edits/check", queryOf(check)))
}

// NilPeriods lists the months for which there is nothing to load.
func (c *Client) NilPeriods(ctx context.Context) (*NilPeriodList, error) {
	return decode[NilPeriodList](ctx, c, get("/v1/nil-periods", nil))
}

// RecordNil records a report, and lists all that are then in force.
func (c *Client) RecordNil(ctx context.Context, report NilReport) (*NilPeriodList, error) {
	return decode[NilPeriodList](ctx, c, withJSON(http.MethodPost, "/v1/nil-periods", report))
}

// Packs lists the packs that are installed, or that ship and could be.
func (c *Client) Packs(ctx context.Context) (*PackList, error) {
	return decode[PackList](ctx, c, get("/v1/packs", nil))
}

// Rules lists the rules of the installed packs.
func (c *Client) Rules(ctx context.Context) (*RuleList, error) {
	return decode[RuleList](ctx, c, get("/v1/rules", nil))
}
