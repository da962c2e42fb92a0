package api

import (
	"context"

	"github.com/datacall/datacall/worker/client"
)

// AddTickets serves the console's sign-in links.
func (s *Server) AddTickets() {
	route(s, operation("POST /v1/tickets", "createTicket", "Make a ticket that signs a browser in to the console, once"),
		func(ctx context.Context, by client.Caller, _ *struct{}) (*client.Ticket, error) {
			return s.tokens.Ticket(ctx, by)
		})
}

// Explain lets the console word an error exactly as the API does.
func (s *Server) Explain(err error) *client.Error { return s.explain(err) }
