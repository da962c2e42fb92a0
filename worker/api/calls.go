package api

import (
	"context"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/client"
)

// CallPath is the id in the path of a call's routes. huma reads only exported embedded structs.
type CallPath struct {
	ID string `path:"id" pattern:"^((node|filing)[.])?[A-Za-z0-9_-]{1,64}$"`
}

type callTarget struct {
	CallPath
	client.Target
}

// AddCalls serves the carrier's side of calls.
func (s *Server) AddCalls(service *calls.Service) {
	route(s, operation("GET /v1/carrier", "showCarrier", "Show the carrier's id and signing key, and who is asking"),
		func(_ context.Context, by client.Caller, _ *struct{}) (*client.Carrier, error) {
			return &client.Carrier{Org: service.Org(), SigningKey: service.SigningKey(), Caller: by}, nil
		})
	route(s, operation("GET /v1/calls", "listCalls", "List calls"),
		func(ctx context.Context, _ client.Caller, in *client.CallFilter) (*client.CallList, error) {
			return service.List(ctx, *in)
		})
	type versionTarget struct {
		CallPath
		Version int `query:"version" minimum:"0"`
	}
	route(s, operation("GET /v1/calls/{id}", "showCall", "Show a call"),
		func(ctx context.Context, by client.Caller, in *versionTarget) (*client.Call, error) {
			return service.Show(ctx, by, in.ID, in.Version)
		})
	type decision struct {
		CallPath
		//nolint:lll // A tag cannot be wrapped.
		Action messages.Action `path:"action" enum:"like,unlike,consent,approve,decline,stop,send,rerun,release,withhold,hold,unhold,rehearse,recheck,close"`
		Body   *client.Decision
	}
	route(s, operation("POST /v1/calls/{id}/{action}", "decide", "Act on a call (reviewer)"),
		func(ctx context.Context, by client.Caller, in *decision) (*client.Call, error) {
			if in.Body == nil {
				in.Body = new(client.Decision)
			}
			return service.Decide(ctx, by, in.ID, in.Action, *in.Body)
		})
	route(s, operation("GET /v1/calls/{id}/audit", "auditCall", "Read and verify a call's audit trail"),
		func(ctx context.Context, _ client.Caller, in *CallPath) (*client.Audit, error) {
			return service.Audit(ctx, in.ID)
		})
	route(s, operation("POST /v1/compare", "comparePattern", "Compare a pattern with the last approved one of its name"),
		func(ctx context.Context, _ client.Caller, in *struct{ Body client.Proposal }) (*client.Comparison, error) {
			return service.Compare(ctx, in.Body)
		})
	route(s, operation("GET /v1/refused", "listRefused", "List the latest inbound messages that were refused"),
		func(ctx context.Context, _ client.Caller, _ *struct{}) (*client.RefusedList, error) {
			return service.Refused(ctx)
		})
	route(s, operation("POST /v1/refresh", "refreshCalls", "Fetch outstanding calls from the node (reviewer)"),
		func(ctx context.Context, by client.Caller, _ *struct{}) (*client.Refreshed, error) {
			return service.Refresh(ctx, by)
		})
	route(s, operation("POST /v1/resume", "resumeCalls", "Let results leave again after a restore or a failover (reviewer)"),
		func(ctx context.Context, by client.Caller, _ *struct{}) (*client.Resumed, error) {
			return service.Resume(ctx, by)
		})
	s.addResults(service)
	s.addTotal(service)
	s.addFilings(service)
	s.addListings(service)
}

func (s *Server) addResults(service *calls.Service) {
	route(s, operation("GET /v1/calls/{id}/summary", "summarizeResult", "Describe a result's columns (reviewer)"),
		func(ctx context.Context, by client.Caller, in *callTarget) (*client.ResultSummary, error) {
			result, err := service.Result(ctx, by, in.ID, in.Target, "")
			if err != nil {
				return nil, err
			}
			return result.Summarize(ctx)
		})
	type preview struct {
		CallPath
		client.Preview
	}
	stream(s, operation("GET /v1/calls/{id}/rows", "previewResult", "Read a result's rows as they leave (reviewer)"),
		func(ctx context.Context, by client.Caller, in *preview) (*download, error) {
			result, err := service.Result(ctx, by, in.ID, in.Target, in.Digest)
			if err != nil {
				return nil, err
			}
			return &download{in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return result.Write(ctx, w, in.Format, in.Set)
			}}, nil
		})
	stream(s, operation("GET /v1/calls/{id}/saved", "saveResult", "Download a sent result as a signed file (reviewer)"),
		func(ctx context.Context, by client.Caller, in *callTarget) (*download, error) {
			result, err := service.Result(ctx, by, in.ID, in.Target, "")
			if err != nil {
				return nil, err
			}
			return &download{"application/zip", result.Save}, nil
		})
}
