package client

import (
	"context"
	"net/http"
	"time"
)

// ConsoleLink is a ticket, as an address to open.
type ConsoleLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ConsoleLink returns a link that signs in as this client's token. The ticket
// is in its fragment, which a browser sends to no server or proxy.
func (c *Client) ConsoleLink(ctx context.Context) (*ConsoleLink, error) {
	ticket, err := decode[Ticket](ctx, c, request{method: http.MethodPost, path: "/v1/tickets"})
	if err != nil {
		return nil, err
	}
	return &ConsoleLink{URL: c.base + ConsoleSignInPath + "#" + ticket.Secret, ExpiresAt: ticket.ExpiresAt}, nil
}
