package api

import (
	"context"
	"io"
	"net/http"

	"github.com/datacall/datacall/worker/model"
)

// AddTickets serves the console's sign-in links.
func (s *Server) AddTickets() {
	route(s, operation("POST /v1/tickets", "createTicket", "Make a ticket that signs a browser in to the console, once"),
		func(ctx context.Context, by model.Caller, _ *struct{}) (*model.Ticket, error) {
			return s.tokens.Ticket(ctx, by)
		})
}

// The rest of this file lets the console share the API's wording of errors, and its limits.

// Explain turns an error into what a caller may be told.
func (s *Server) Explain(err error) *model.Error { return s.explain(err) }

// Pace returns once a request with this secret may go on.
func (s *Server) Pace(ctx context.Context, secret string) *model.Error {
	return s.pacer.wait(ctx, secret)
}

// Recognize has a valid secret draw on its holder's allowance.
func (s *Server) Recognize(secret string, holder model.Caller) {
	s.pacer.recognize(secret, holder.Name)
}

// BoundBody returns the request's body, within the limits on an upload's size and pauses.
func (s *Server) BoundBody(response http.ResponseWriter, request *http.Request) (io.ReadCloser, error) {
	if request.ContentLength > s.limits.MaxUpload {
		return nil, errLargeUpload(s.limits.MaxUpload)
	}
	return newUploadBody(response, request, s.limits.MaxUpload), nil
}

// Drain copies a query's answer to w, without letting a slow reader keep the query's connection.
func (s *Server) Drain(ctx context.Context, w io.Writer, query func(context.Context, io.Writer) error) error {
	return s.drain.copy(ctx, w, query)
}
