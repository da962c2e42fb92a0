package client

import (
	"context"
)

// Elements lists the catalog.
func (c *Client) Elements(ctx context.Context, filter ElementFilter) (*ElementList, error) {
	return decode[ElementList](ctx, c, get("/v1/elements", queryOf(filter)))
}
