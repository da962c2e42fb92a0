package api

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// RunPath is the run in the path of a load's routes.
type RunPath struct {
	Run int64 `path:"run" minimum:"1"`
}

// AddLoads serves bulk writes, and the history of all runs.
func (s *Server) AddLoads(service *loads.Service) {
	type load struct {
		Table string `path:"table" pattern:"^[^\\x00]+$"`
		File
		model.LoadOptions
	}
	route(s, withFile(operation("POST /v1/tables/{table}/records", "loadRecords", "Write a file to a table (admin)")),
		func(ctx context.Context, by model.Caller, in *load) (*model.LoadRun, error) {
			return service.Load(ctx, by, in.Table, in.upload(), in.LoadOptions)
		})
	route(s, operation("GET /v1/loads", "listLoads", "List the runs of loads and feeds"),
		func(ctx context.Context, by model.Caller, in *model.LoadFilter) (*model.LoadList, error) {
			return service.List(ctx, by, *in)
		})
	onRun := func(op huma.Operation, do func(context.Context, model.Caller, int64) (*model.LoadRun, error)) {
		route(s, op, func(ctx context.Context, by model.Caller, in *RunPath) (*model.LoadRun, error) {
			return do(ctx, by, in.Run)
		})
	}
	onRun(operation("GET /v1/loads/{run}", "showLoad", "Show a run; viewers get its counts only"), service.Show)
	onRun(operation("POST /v1/loads/{run}/accept", "acceptLoad", "Apply what a held run previewed (reviewer)"), service.Accept)
	onRun(operation("POST /v1/loads/{run}/reject", "rejectLoad", "Drop a held run (reviewer)"), service.Reject)
	onRun(operation("POST /v1/loads/{run}/stop", "stopLoad", "Fail a run that is running, or waits for its turn (reviewer)"), service.Stop)
	type request struct {
		ID string `path:"id" pattern:"^[A-Za-z0-9_-]{1,64}$"`
	}
	const summary = "Give the run that a request started, or see to it that it starts none (admin)"
	route(s, operation("POST /v1/load-requests/{id}/outcome", "loadOutcome", summary),
		func(ctx context.Context, by model.Caller, in *request) (*model.LoadRun, error) {
			return service.Outcome(ctx, by, in.ID)
		})
	type changes struct {
		RunPath
		Format tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx" default:"csv"`
	}
	stream(s, operation("GET /v1/loads/{run}/changes", "downloadChanges", "Download every change that a held run would make (reviewer)"),
		func(_ context.Context, by model.Caller, in *changes) (*download, error) {
			return s.drain.download(in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.WriteChanges(ctx, by, in.Run, in.Format, w)
			})
		})
	s.addRejects(service)
}

func (s *Server) addRejects(service *loads.Service) {
	type page struct {
		RunPath
		model.RejectFilter
	}
	route(s, operation("GET /v1/loads/{run}/rejects", "listRejects", "List a run's rejects (reviewer)"),
		func(ctx context.Context, by model.Caller, in *page) (*model.RejectList, error) {
			return service.Rejects(ctx, by, in.Run, in.RejectFilter)
		})
	type file struct {
		RunPath
		Open bool `query:"open" doc:"Only those that are neither corrected nor dismissed"`
	}
	stream(s, operation("GET /v1/loads/{run}/rejects.csv", "downloadRejects", "Download a run's rejects, to correct and load (reviewer)"),
		func(_ context.Context, by model.Caller, in *file) (*download, error) {
			return s.drain.download(tabular.CSV.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.WriteRejects(ctx, by, in.Run, in.Open, w)
			})
		})
	stream(s, operation("GET /v1/loads/{run}/rejects.xlsx", "downloadRejectsWorkbook", "Download them as a workbook (reviewer)"),
		func(_ context.Context, by model.Caller, in *file) (*download, error) {
			return s.drain.download(tabular.XLSX.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.WriteRejectsWorkbook(ctx, by, in.Run, in.Open, w)
			})
		})
	type dismissal struct {
		RunPath
		Body model.Dismissal
	}
	route(s, operation("POST /v1/loads/{run}/dismiss", "dismissRejects", "Close rejects that will not be corrected (reviewer)"),
		func(ctx context.Context, by model.Caller, in *dismissal) (*model.LoadRun, error) {
			return service.Dismiss(ctx, by, in.Run, in.Body)
		})
}
