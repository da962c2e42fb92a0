package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/sqlexec/edits"
)

// EditList is the definitions of tables: what ships, and what the carrier has added.
type EditList struct {
	Tables []edits.Table `json:"tables"`
}

// EditsApplied says how the tables stand against the edits of a file.
type EditsApplied struct {
	Tables  []CheckedTable `json:"tables"`
	Removed []string       `json:"removed" doc:"The carrier's earlier edits of those tables that the file no longer has"`
}

// EditCheck asks which records break edits.
type EditCheck struct {
	Table string `query:"table" pattern:"^[^\\x00]*$" doc:"By default, every table that has edits"`
	Limit int    `query:"limit" minimum:"0" maximum:"10000" doc:"The keys to list for each edit; 20 by default"`
}

// EditReport answers an [EditCheck].
type EditReport struct {
	Invalid int64          `json:"invalid" doc:"Records that break a rejecting edit, in all the tables"`
	Tables  []CheckedTable `json:"tables"`
}

// CheckedTable is how one table stands against its edits.
type CheckedTable struct {
	Table   string        `json:"table"`
	Records int64         `json:"records"`
	Invalid int64         `json:"invalid" doc:"Records that break a rejecting edit"`
	Edits   []CheckedEdit `json:"edits"`
}

// CheckedEdit counts the records that break one edit.
type CheckedEdit struct {
	ID       string         `json:"id"`
	Wording  string         `json:"wording"`
	Severity edits.Severity `json:"severity"`
	Records  int64          `json:"records"`
	Keys     []string       `json:"keys,omitempty" doc:"The first of those records"`
}

// NilReport says that there is nothing to load into a table for a period.
type NilReport struct {
	Table   string `json:"table" minLength:"1"`
	Period  string `json:"period" doc:"2025, 2025-Q4 or 2025-12"`
	Company string `json:"company,omitempty" maxLength:"200"`
	State   string `json:"state,omitempty" maxLength:"200"`
	Reason  string `json:"reason,omitempty" maxLength:"2000"`
	Remove  bool   `json:"remove,omitempty" doc:"Take an earlier report back"`
}

// NilPeriodList is the months for which there is nothing to load.
type NilPeriodList struct {
	Periods []edits.NilPeriod `json:"periods"`
}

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
	query := url.Values{}
	put(query, "table", check.Table)
	put(query, "limit", check.Limit)
	return decode[EditReport](ctx, c, get("/v1/edits/check", query))
}

// NilPeriods lists the months for which there is nothing to load.
func (c *Client) NilPeriods(ctx context.Context) (*NilPeriodList, error) {
	return decode[NilPeriodList](ctx, c, get("/v1/nil-periods", nil))
}

// RecordNil records a report, and lists all that are then in force.
func (c *Client) RecordNil(ctx context.Context, report NilReport) (*NilPeriodList, error) {
	return decode[NilPeriodList](ctx, c, withJSON(http.MethodPost, "/v1/nil-periods", report))
}
