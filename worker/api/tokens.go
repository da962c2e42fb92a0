package api

import (
	"context"

	"github.com/datacall/datacall/worker/client"
)

func (s *Server) addTokens() {
	route(s, operation("POST /v1/tokens", "createToken", "Create a token (admin)"),
		func(ctx context.Context, by client.Caller, in *struct{ Body client.Caller }) (*client.Token, error) {
			return s.tokens.Create(ctx, by, in.Body)
		})
	route(s, operation("GET /v1/tokens", "listTokens", "List tokens (admin)"),
		func(ctx context.Context, by client.Caller, _ *struct{}) (*client.TokenList, error) {
			return s.tokens.List(ctx, by)
		})
	type named struct {
		Name string `path:"name" pattern:"^[^\\x00]*$"`
	}
	route(s, operation("DELETE /v1/tokens/{name}", "revokeToken", "Revoke a token (admin)"),
		func(ctx context.Context, by client.Caller, in *named) (*client.Token, error) {
			return s.tokens.Revoke(ctx, by, in.Name)
		})
}
