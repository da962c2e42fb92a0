package client

import (
	"context"
)

// ApplyCatalog adds the elements and versions of a catalog, in YAML or a sheet.
func (c *Client) ApplyCatalog(ctx context.Context, file Upload, options CatalogOptions) (*CatalogChange, error) {
	return decode[CatalogChange](ctx, c, withFile(file, "/v1/elements", queryOf(options)))
}

// Collect stores a filled template as its recipient's answer.
func (c *Client) Collect(ctx context.Context, file Upload, options CollectOptions) (*Collection, error) {
	return decode[Collection](ctx, c, withFile(file, "/v1/segments", queryOf(options)))
}
