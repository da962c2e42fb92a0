package api

import (
	"context"
	"io"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// Named is the name of a request or a delivery, in a path.
type Named struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9_-]{1,64}$"`
}

// AddElements serves the catalog, templates and segments.
func (s *Server) AddElements(service *elements.Service) {
	route(s, operation("GET /v1/elements", "listElements", "List the catalog"),
		func(ctx context.Context, by model.Caller, in *model.ElementFilter) (*model.ElementList, error) {
			return service.Elements(ctx, by, *in)
		})
	type catalog struct {
		File
		model.CatalogOptions
	}
	route(s, withFile(operation("POST /v1/elements", "applyCatalog", "Add the elements of a catalog, in YAML or a sheet (admin)")),
		func(ctx context.Context, by model.Caller, in *catalog) (*model.CatalogChange, error) {
			return service.Apply(ctx, by, in.upload(), in.CatalogOptions)
		})
	s.addTemplates(service)
	s.addSegments(service)

}

func (s *Server) addTemplates(service *elements.Service) {
	route(s, withFile(operation("POST /v1/requests", "makeRequest", "Issue the templates of a request, defined in YAML (admin)")),
		func(ctx context.Context, by model.Caller, in *File) (*model.ElementRequest, error) {
			return service.Make(ctx, by, in.upload().Body)
		})
	type requests struct {
		Name string `query:"name" pattern:"^[A-Za-z0-9_-]{1,64}$"`
	}
	route(s, operation("GET /v1/requests", "listRequests", "Show who has answered"),
		func(ctx context.Context, by model.Caller, in *requests) (*model.ElementRequestList, error) {
			return service.Requests(ctx, by, in.Name)
		})
	type template struct {
		Named
		Recipient string         `path:"recipient" pattern:"^[A-Za-z0-9_-]{1,64}$"`
		Format    tabular.Format `query:"format" enum:"xlsx,csv" default:"xlsx"`
	}
	stream(s, operation("GET /v1/requests/{name}/templates/{recipient}", "getTemplate", "Download a recipient's template (admin)"),
		func(_ context.Context, by model.Caller, in *template) (*download, error) {
			return &download{in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.Template(ctx, by, in.Name, in.Recipient, in.Format, w)
			}}, nil
		})
}

// SegmentPath is the id in the path of a segment's routes.
type SegmentPath struct {
	ID int64 `path:"id"`
}

func (s *Server) addSegments(service *elements.Service) {
	type filled struct {
		File
		model.CollectOptions
	}
	route(s, withFile(operation("POST /v1/segments", "collectTemplate", "Store a filled template as its recipient's answer (admin)")),
		func(ctx context.Context, by model.Caller, in *filled) (*model.Collection, error) {
			return service.Collect(ctx, by, in.upload(), in.CollectOptions)
		})
	route(s, operation("GET /v1/segments", "listSegments", "List segments"),
		func(ctx context.Context, by model.Caller, in *model.SegmentFilter) (*model.SegmentList, error) {
			return service.Segments(ctx, by, *in)
		})
	stream(s, operation("GET /v1/segments/{id}/values", "readSegment", "Download a segment's values, which are its archive (admin)"),
		func(_ context.Context, by model.Caller, in *SegmentPath) (*download, error) {
			return s.drain.download(tabular.CSV.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.SegmentValues(ctx, by, in.ID, w)
			})
		})
	type archived struct {
		SegmentPath
		Body model.Archived
	}
	route(s, operation("POST /v1/segments/{id}/archive", "archiveSegment", "Remove a segment's values, once the caller has them (admin)"),
		func(ctx context.Context, by model.Caller, in *archived) (*model.Segment, error) {
			return service.Archive(ctx, by, in.ID, in.Body)
		})
	route(s, withFile(operation("POST /v1/segments/restore", "restoreSegment", "Put back the values of an archive (admin)")),
		func(ctx context.Context, by model.Caller, in *File) (*model.Segment, error) {
			return service.Restore(ctx, by, in.upload().Body)
		})
	route(s, operation("DELETE /v1/segments/{id}", "dropSegment", "Remove a segment's values for good (admin)"),
		func(ctx context.Context, by model.Caller, in *SegmentPath) (*model.Segment, error) {
			return service.Drop(ctx, by, in.ID)
		})
}
