package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// Delivery describes tables that were built from collected values.
type Delivery struct {
	Name       string    `json:"name"`
	Definition string    `json:"definition" doc:"The YAML that it was built from"`
	BuiltBy    string    `json:"built_by"`
	BuiltAt    time.Time `json:"built_at"`
	Stale      bool      `json:"stale" doc:"Answers have come, been replaced or been dropped since"`
	Run        int64     `json:"run" doc:"Its place in the history of loads"`
	MadeStale  []string  `json:"made_stale,omitempty" doc:"The sent results whose data the build changed"`
	OutdatedBy int64     `json:"outdated_by,omitempty" doc:"The run whose reject makes calls wait, since an answer came after the build"`
	// Tables has the delivery's own table first, then its summaries.
	Tables  []DeliveredTable  `json:"tables"`
	Columns []DeliveredColumn `json:"columns"`
	Gaps    []string          `json:"gaps" doc:"What the figures leave out"`
	Notes   []string          `json:"notes" doc:"Columns that were left out or are empty, and those that a rebuild added"`
}

// DeliveredTable is a table of the base schema.
type DeliveredTable struct {
	Name string   `json:"name"`
	By   []string `json:"by"`
	Rows int64    `json:"rows"`
}

// DeliveredColumn is the lineage of an element's or a formula's column.
type DeliveredColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Unit string `json:"unit,omitempty"`
	// Combine and OverTime are the rules that were applied.
	Combine  Combination `json:"combine,omitempty"`
	OverTime Combination `json:"over_time,omitempty"`
	// Versions are those whose values, or whose formula, the column has.
	Versions []Element `json:"versions"`
	Inputs   []string  `json:"inputs,omitempty" doc:"The columns that its formula reads, through any other formulas"`
}

// DeliveryList is deliveries by name, without their columns.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
}

// Lineage says where a column's values came from.
type Lineage struct {
	Delivery string `json:"delivery"`
	// Columns has the column that was asked about, then its inputs.
	Columns []DeliveredColumn `json:"columns"`
	Origins []Origin          `json:"origins"`
	More    bool              `json:"more" doc:"There are more origins than are listed"`
	Gaps    []string          `json:"gaps"`
}

// Origin is a collected value, as it was reported.
type Origin struct {
	Element     string    `json:"element"`
	Version     int       `json:"version"`
	Period      string    `json:"period"`
	Identifiers KeyValues `json:"identifiers"`
	Value       string    `json:"value"`
	Unit        string    `json:"unit,omitempty"`
	Superseded  bool      `json:"superseded" doc:"A later period's value was taken in its place"`
	Recipient   string    `json:"recipient"`
	File        string    `json:"file"`
	Cell        string    `json:"cell"`
	CollectedAt time.Time `json:"collected_at"`
}

func deliveryPath(name, rest string) string { return "/v1/deliveries/" + url.PathEscape(name) + rest }

// BuildDelivery builds, or builds again, the tables of a YAML definition.
func (c *Client) BuildDelivery(ctx context.Context, definition io.Reader) (*Delivery, error) {
	return decode[Delivery](ctx, c, Upload{Body: definition}.request("/v1/deliveries", nil))
}

// Deliveries lists the deliveries.
func (c *Client) Deliveries(ctx context.Context) (*DeliveryList, error) {
	return decode[DeliveryList](ctx, c, get("/v1/deliveries", nil))
}

// Delivery describes a delivery and each of its columns.
func (c *Client) Delivery(ctx context.Context, name string) (*Delivery, error) {
	return decode[Delivery](ctx, c, get(deliveryPath(name, ""), nil))
}

// Lineage traces a column. With at, each of which is KEY=VALUE, it also traces the values of those rows.
func (c *Client) Lineage(ctx context.Context, name, column string, at []string) (*Lineage, error) {
	return decode[Lineage](ctx, c, get(deliveryPath(name, "/columns/"+url.PathEscape(column)), url.Values{"at": at}))
}

// ExportDelivery writes a delivery's table, or the summary named, to w.
func (c *Client) ExportDelivery(ctx context.Context, name, summary string, format tabular.Format, w io.Writer) error {
	query := url.Values{}
	put(query, "summary", summary)
	put(query, "format", format)
	return c.download(ctx, get(deliveryPath(name, "/rows"), query), w)
}

// DropDelivery removes a delivery and its tables. The collected values stay.
func (c *Client) DropDelivery(ctx context.Context, name string) (*Delivery, error) {
	return decode[Delivery](ctx, c, request{method: http.MethodDelete, path: deliveryPath(name, "")})
}
