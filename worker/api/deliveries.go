package api

import (
	"context"
	"io"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/elements/deliveries"
	"github.com/datacall/datacall/worker/model"
)

// AddDeliveries serves deliveries, their rows and their lineage.
func (s *Server) AddDeliveries(service *deliveries.Service) {
	route(s, withFile(operation("POST /v1/deliveries", "buildDelivery", "Build the tables of a delivery, defined in YAML (admin)")),
		func(ctx context.Context, by model.Caller, in *File) (*model.Delivery, error) {
			return service.Build(ctx, by, in.upload().Body)
		})
	route(s, operation("GET /v1/deliveries", "listDeliveries", "List deliveries"),
		func(ctx context.Context, by model.Caller, _ *struct{}) (*model.DeliveryList, error) {
			return service.Deliveries(ctx, by)
		})
	route(s, operation("GET /v1/deliveries/{name}", "showDelivery", "Show a delivery's definition and columns"),
		func(ctx context.Context, by model.Caller, in *Named) (*model.Delivery, error) {
			return service.Delivery(ctx, by, in.Name)
		})
	type column struct {
		Named
		Column string   `path:"column"`
		At     []string `query:"at,explode" doc:"KEY=VALUE, to trace the values of the rows that match (admin)"`
	}
	route(s, operation("GET /v1/deliveries/{name}/columns/{column}", "explainColumn",
		"Trace a column to its elements, and its values to their cells"),
		func(ctx context.Context, by model.Caller, in *column) (*model.Lineage, error) {
			return service.Lineage(ctx, by, in.Name, in.Column, in.At)
		})
	type export struct {
		Named
		Summary string         `query:"summary"`
		Format  tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx,parquet" default:"csv"`
	}
	stream(s, operation("GET /v1/deliveries/{name}/rows", "exportDelivery", "Download a delivery's rows (admin)"),
		func(_ context.Context, by model.Caller, in *export) (*download, error) {
			return s.drain.download(in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.Export(ctx, by, in.Name, in.Summary, in.Format, w)
			})
		})
	route(s, operation("DELETE /v1/deliveries/{name}", "dropDelivery", "Remove a delivery and its tables (admin)"),
		func(ctx context.Context, by model.Caller, in *Named) (*model.Delivery, error) {
			return service.DropDelivery(ctx, by, in.Name)
		})
}
