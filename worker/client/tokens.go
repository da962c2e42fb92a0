package client

import (
	"context"
	"net/http"
	"net/url"
)

// Carrier identifies the worker's carrier and the token's holder.
func (c *Client) Carrier(ctx context.Context) (*Carrier, error) {
	return decode[Carrier](ctx, c, get("/v1/carrier", nil))
}

// CreateToken makes a token for holder.
func (c *Client) CreateToken(ctx context.Context, holder Caller) (*Token, error) {
	return decode[Token](ctx, c, withJSON(http.MethodPost, "/v1/tokens", holder))
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) (*TokenList, error) {
	return decode[TokenList](ctx, c, get("/v1/tokens", nil))
}

// RevokeToken ends the token of that name at once.
func (c *Client) RevokeToken(ctx context.Context, name string) (*Token, error) {
	return decode[Token](ctx, c, request{method: http.MethodDelete, path: "/v1/tokens/" + url.PathEscape(name)})
}
