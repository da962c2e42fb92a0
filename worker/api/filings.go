package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/model"
)

// withAttachments makes room for files of this size in all, as base64, and for the rest of the request.
func withAttachments(op huma.Operation, bytes int64) huma.Operation {
	op.MaxBodyBytes = bytes/3*4 + 8<<20
	op.BodyReadTimeout = 10 * time.Minute
	return op
}

const requestFileBytes = forms.MaxWorkbookBytes + model.MaxAttachmentBytes

func (s *Server) addFilings(service *calls.Service) {
	route(s, withAttachments(operation("POST /v1/filings", "openFiling", "Open a filing (reviewer)"), requestFileBytes),
		func(ctx context.Context, by model.Caller, in *struct{ Body model.FilingRequest }) (*model.Call, error) {
			return service.OpenFiling(ctx, by, in.Body)
		})
	type fillQuery struct {
		CallPath
		model.FillQuery
	}
	route(s, operation("GET /v1/calls/{id}/filled", "previewFiling", "Describe a filing's result as it would be filed (reviewer)"),
		func(ctx context.Context, by model.Caller, in *fillQuery) (*model.FilledFiles, error) {
			return service.Filled(ctx, by, in.ID, in.FillQuery)
		})
	type fileDecision struct {
		CallPath
		Body model.FileDecision
	}
	route(s, operation("POST /v1/calls/{id}/file", "file", "Pass a filing's send gate, and keep its files (reviewer)"),
		func(ctx context.Context, by model.Caller, in *fileDecision) (*model.FileAnswer, error) {
			return service.File(ctx, by, in.ID, in.Body)
		})
	type receipt struct {
		CallPath
		Body model.ReceiptRequest
	}
	recordReceipt := operation("POST /v1/calls/{id}/receipt", "recordReceipt", "Record the receipt of a filing (reviewer)")
	route(s, withAttachments(recordReceipt, model.MaxAttachmentBytes),
		func(ctx context.Context, by model.Caller, in *receipt) (*model.Call, error) {
			return service.RecordReceipt(ctx, by, in.ID, in.Body)
		})
	type filingFile struct {
		CallPath
		SHA256 messages.Digest `path:"sha256" pattern:"^[0-9a-f]{64}$"`
	}
	stream(s, operation("GET /v1/calls/{id}/files/{sha256}", "readFilingFile", "Download any file of a filing (reviewer)"),
		func(ctx context.Context, by model.Caller, in *filingFile) (*download, error) {
			write, err := service.FilingFile(ctx, by, in.ID, in.SHA256)
			return &download{"application/octet-stream", write}, err
		})
	stream(s, operation("GET /v1/calls/{id}/export", "exportFiling", "Download a filing's folder for an examiner, as a zip (reviewer)"),
		func(ctx context.Context, by model.Caller, in *CallPath) (*download, error) {
			write, err := service.ExportFiling(ctx, by, in.ID)
			return &download{"application/zip", write}, err
		})
	s.addSeries(service)
}

func (s *Server) addSeries(service *calls.Service) {
	route(s, withAttachments(operation("POST /v1/series", "startSeries", "Start a recurring filing (reviewer)"), requestFileBytes),
		func(ctx context.Context, by model.Caller, in *struct{ Body model.SeriesRequest }) (*model.Series, error) {
			return service.StartSeries(ctx, by, in.Body)
		})
	route(s, operation("GET /v1/series", "listSeries", "List recurring filings"),
		func(ctx context.Context, _ model.Caller, _ *struct{}) (*model.SeriesList, error) {
			return service.ListSeries(ctx)
		})
	route(s, operation("POST /v1/series/{id}/end", "endSeries", "End a recurring filing (reviewer)"),
		func(ctx context.Context, by model.Caller, in *CallPath) (*model.Series, error) {
			return service.EndSeries(ctx, by, in.ID)
		})
}
