package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func deliveryPath(name, rest string) string { return "/v1/deliveries/" + url.PathEscape(name) + rest }

// BuildDelivery builds, or builds again, the tables of a YAML definition.
func (c *Client) BuildDelivery(ctx context.Context, definition io.Reader) (*Delivery, error) {
	return decode[Delivery](ctx, c, withFile(Upload{Body: definition}, "/v1/deliveries", nil))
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
