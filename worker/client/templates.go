package client

import (
	"context"
	"io"
	"net/url"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// MakeRequest issues the templates that a YAML definition asks for.
func (c *Client) MakeRequest(ctx context.Context, definition io.Reader) (*ElementRequest, error) {
	return decode[ElementRequest](ctx, c, withFile(Upload{Body: definition}, "/v1/requests", nil))
}

// Requests shows who has answered each request, or only the one named.
func (c *Client) Requests(ctx context.Context, name string) (*ElementRequestList, error) {
	query := url.Values{}
	put(query, "name", name)
	return decode[ElementRequestList](ctx, c, get("/v1/requests", query))
}

// Template writes a recipient's template to w, as xlsx or CSV.
func (c *Client) Template(ctx context.Context, name, recipient string, format tabular.Format, w io.Writer) error {
	query := url.Values{}
	put(query, "format", format)
	return c.download(ctx, get("/v1/requests/"+url.PathEscape(name)+"/templates/"+url.PathEscape(recipient), query), w)
}
