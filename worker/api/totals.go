package api

import (
	"context"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/totals"
)

// TotalPath is the total in the path of a route.
type TotalPath struct {
	ID int64 `path:"id" minimum:"1"`
}

// AddTotals serves the general ledger's totals.
func (s *Server) AddTotals(service *totals.Service) {
	type load struct {
		File
		model.TotalsOptions
	}
	route(s, withFile(operation("POST /v1/totals", "loadTotals", "Load or replace the general ledger's totals (admin)")),
		func(ctx context.Context, by model.Caller, in *load) (*model.TotalsLoaded, error) {
			return service.Load(ctx, by, in.upload(), in.TotalsOptions)
		})
	route(s, operation("GET /v1/totals/check", "checkTotals", "Set the totals beside the store's figures (reviewer)"),
		func(ctx context.Context, by model.Caller, in *model.TotalsFilter) (*model.TotalsReport, error) {
			return service.Check(ctx, by, *in)
		})
	type acceptance struct {
		TotalPath
		Body model.DifferenceAcceptance
	}
	route(s, operation("POST /v1/totals/{id}/accept", "acceptDifference", "Accept a total's difference, with a reason (reviewer)"),
		func(ctx context.Context, by model.Caller, in *acceptance) (*books.Tie, error) {
			return service.Accept(ctx, by, in.ID, in.Body)
		})
	route(s, operation("DELETE /v1/totals/{id}", "removeTotal", "Take a total out of force (admin)"),
		func(ctx context.Context, by model.Caller, in *TotalPath) (*books.Total, error) {
			return service.Remove(ctx, by, in.ID)
		})
}
