package api

import (
	"context"

	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/quality"
)

// AddQuality serves packs, rules, edits and nil periods.
func (s *Server) AddQuality(service *quality.Service) {
	route(s, operation("GET /v1/packs", "listPacks", "List the packs that are installed or shipped"),
		func(ctx context.Context, _ client.Caller, _ *struct{}) (*client.PackList, error) {
			return service.Packs(ctx)
		})
	route(s, operation("GET /v1/rules", "listRules", "List the rules of the installed packs"),
		func(ctx context.Context, _ client.Caller, _ *struct{}) (*client.RuleList, error) {
			return service.Rules(ctx)
		})
	type oneTable struct {
		Table string `query:"table" pattern:"^[^\\x00]*$" doc:"By default, every table that has a definition"`
	}
	route(s, operation("GET /v1/edits", "listEdits", "List tables' edits and period columns"),
		func(ctx context.Context, _ client.Caller, in *oneTable) (*client.EditList, error) {
			return service.List(ctx, in.Table)
		})
	type file struct {
		RawBody []byte `contentType:"application/yaml"`
	}
	route(s, operation("POST /v1/edits", "applyEdits", "Replace the carrier's own edits of some tables (admin)"),
		func(ctx context.Context, by client.Caller, in *file) (*client.EditsApplied, error) {
			return service.Apply(ctx, by, string(in.RawBody))
		})
	route(s, operation("GET /v1/edits/check", "checkEdits", "Find the records that break edits (reviewer)"),
		func(ctx context.Context, by client.Caller, in *client.EditCheck) (*client.EditReport, error) {
			return service.Check(ctx, by, *in)
		})
	route(s, operation("GET /v1/nil-periods", "listNilPeriods", "List the months for which there is nothing to load"),
		func(ctx context.Context, _ client.Caller, _ *struct{}) (*client.NilPeriodList, error) {
			return service.NilPeriods(ctx)
		})
	route(s, operation("POST /v1/nil-periods", "recordNilPeriod", "Record that there is nothing to load for a period (reviewer)"),
		func(ctx context.Context, by client.Caller, in *struct{ Body client.NilReport }) (*client.NilPeriodList, error) {
			return service.RecordNil(ctx, by, in.Body)
		})
}
