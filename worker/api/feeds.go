package api

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/model"
)

// FeedPath is the name in the path of a feed's routes.
type FeedPath struct {
	Feed string `path:"name" pattern:"^[^\\x00]+$"`
}

// AddFeeds serves the definitions of feeds, and their runs.
func (s *Server) AddFeeds(service *feeds.Service) {
	route(s, withFile(operation("POST /v1/feeds", "applyFeed", "Store a definition, given as YAML or as a workbook (admin)")),
		func(ctx context.Context, by model.Caller, in *struct{ File }) (*model.AppliedFeed, error) {
			return service.Apply(ctx, by, in.upload())
		})
	route(s, operation("GET /v1/feeds", "listFeeds", "List feeds"),
		func(ctx context.Context, by model.Caller, _ *struct{}) (*model.FeedList, error) {
			return service.List(ctx, by)
		})
	type version struct {
		FeedPath
		Version int `query:"version" minimum:"0" maximum:"2147483647"`
	}
	route(s, operation("GET /v1/feeds/{name}", "showFeed", "Show a feed, its definition and its latest runs"),
		func(ctx context.Context, by model.Caller, in *version) (*model.Feed, error) {
			return service.Show(ctx, by, in.Feed, in.Version)
		})
	route(s, operation("DELETE /v1/feeds/{name}", "removeFeed", "Stop a feed, and keep its rows and history (admin)"),
		func(ctx context.Context, by model.Caller, in *FeedPath) (*model.FeedStatus, error) {
			return service.Remove(ctx, by, in.Feed)
		})
	type draft struct {
		File
		model.Draft
	}
	stream(s, withFile(operation("POST /v1/feed-drafts", "draftFeed", "Propose a definition from a sample (admin)")),
		func(_ context.Context, by model.Caller, in *draft) (*download, error) {
			contentType := "application/yaml"
			if in.Sheet {
				contentType = tabular.XLSX.ContentType()
			}
			return &download{contentType, func(ctx context.Context, w io.Writer) error {
				return service.Draft(ctx, by, in.upload(), in.Draft, w)
			}}, nil
		})
	type asOf struct {
		FeedPath
		model.AsOf
	}
	stream(s, operation("GET /v1/feeds/{name}/as-of", "readAsOf", "Read a history feed's entities as they were on a day (admin)"),
		func(_ context.Context, by model.Caller, in *asOf) (*download, error) {
			return s.drain.download(in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.AsOf(ctx, by, in.Feed, in.AsOf, w)
			})
		})
	s.addFeedRuns(service)
}

func (s *Server) addFeedRuns(service *feeds.Service) {
	type run struct {
		FeedPath
		File
		model.FeedRun
	}
	route(s, withFile(operation("POST /v1/feeds/{name}/runs", "runFeed",
		"Run a feed on the body, or without one on its source, and wait (admin)")),
		func(ctx context.Context, by model.Caller, in *run) (*model.LoadRun, error) {
			return service.Run(ctx, by, in.Feed, in.upload(), in.FeedRun)
		})
	type decision struct {
		FeedPath
		Run int64 `query:"run" minimum:"0" doc:"To accept or reject, the feed's only held run by default"`
	}
	decide := func(op huma.Operation, do func(context.Context, model.Caller, string, int64) (*model.LoadRun, error)) {
		route(s, op, func(ctx context.Context, by model.Caller, in *decision) (*model.LoadRun, error) {
			return do(ctx, by, in.Feed, in.Run)
		})
	}
	decide(operation("POST /v1/feeds/{name}/accept", "acceptFeed", "Apply what a held run previewed (reviewer)"), service.Accept)
	decide(operation("POST /v1/feeds/{name}/reject", "rejectFeed", "Drop a held run (reviewer)"), service.Reject)
	decide(operation("POST /v1/feeds/{name}/undo", "undoFeed", "Back a run out (admin)"), service.Undo)
}
