package api

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads"
)

// uploadPatience is how long an upload may send nothing, while its tables wait for it.
const uploadPatience = time.Minute

// File is a request's body, as a file that is read while it arrives.
type File struct {
	Name    string `query:"file" maxLength:"1024" doc:"The file's name, which tells its format"`
	request huma.Context
}

// Resolve is how huma hands over the request.
func (f *File) Resolve(request huma.Context) []error {
	f.request = request
	return nil
}

// upload has no body if the request has neither content nor a file's name.
func (f *File) upload() client.Upload {
	if request, _ := humago.Unwrap(f.request); request.ContentLength == 0 && f.Name == "" {
		return client.Upload{}
	}

	return client.Upload{Name: f.Name, Body: patientReader{f.request}}
}

type patientReader struct{ request huma.Context }

// Read has a deadline only while it waits. A listener that takes none still reads.
func (r patientReader) Read(p []byte) (int, error) {
	_ = r.request.SetReadDeadline(time.Now().Add(uploadPatience))
	n, err := r.request.BodyReader().Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, client.Unavailable("the upload sent nothing for %s", uploadPatience)
	case err != nil && !errors.Is(err, io.EOF):
		return n, client.Unavailable("the upload broke off")
	}
	_ = r.request.SetReadDeadline(time.Time{})
	return n, err
}

// withFile describes an operation whose input has a [File].
func withFile(op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	return op
}

// RunPath is the run in the path of a load's routes.
type RunPath struct {
	Run int64 `path:"run" minimum:"1"`
}

// AddLoads serves bulk writes, and the history of all runs.
func (s *Server) AddLoads(service *loads.Service) {
	type load struct {
		Table string `path:"table" pattern:"^[^\\x00]+$"`
		File
		client.LoadOptions
	}
	route(s, withFile(operation("POST /v1/tables/{table}/records", "loadRecords", "Write a file to a table (admin)")),
		func(ctx context.Context, by client.Caller, in *load) (*client.LoadRun, error) {
			return service.Load(ctx, by, in.Table, in.upload(), in.LoadOptions)
		})
	route(s, operation("GET /v1/loads", "listLoads", "List the runs of loads and feeds"),
		func(ctx context.Context, by client.Caller, in *client.LoadFilter) (*client.LoadList, error) {
			return service.List(ctx, by, *in)
		})
	onRun := func(op huma.Operation, do func(context.Context, client.Caller, int64) (*client.LoadRun, error)) {
		route(s, op, func(ctx context.Context, by client.Caller, in *RunPath) (*client.LoadRun, error) {
			return do(ctx, by, in.Run)
		})
	}
	onRun(operation("GET /v1/loads/{run}", "showLoad", "Show a run; viewers get its counts only"), service.Show)
	onRun(operation("POST /v1/loads/{run}/accept", "acceptLoad", "Apply what a held run previewed (reviewer)"), service.Accept)
	onRun(operation("POST /v1/loads/{run}/reject", "rejectLoad", "Drop a held run (reviewer)"), service.Reject)
	s.addRejects(service)
}

func (s *Server) addRejects(service *loads.Service) {
	type page struct {
		RunPath
		client.RejectFilter
	}
	route(s, operation("GET /v1/loads/{run}/rejects", "listRejects", "List a run's rejects (reviewer)"),
		func(ctx context.Context, by client.Caller, in *page) (*client.RejectList, error) {
			return service.Rejects(ctx, by, in.Run, in.RejectFilter)
		})
	type file struct {
		RunPath
		Open bool `query:"open" doc:"Only those that are neither corrected nor dismissed"`
	}
	stream(s, operation("GET /v1/loads/{run}/rejects.csv", "downloadRejects", "Download a run's rejects, to correct and load (reviewer)"),
		func(_ context.Context, by client.Caller, in *file) (*download, error) {
			return &download{tabular.CSV.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.WriteRejects(ctx, by, in.Run, in.Open, w)
			}}, nil
		})
	type dismissal struct {
		RunPath
		Body client.Dismissal
	}
	route(s, operation("POST /v1/loads/{run}/dismiss", "dismissRejects", "Close rejects that will not be corrected (reviewer)"),
		func(ctx context.Context, by client.Caller, in *dismissal) (*client.LoadRun, error) {
			return service.Dismiss(ctx, by, in.Run, in.Body)
		})
}
