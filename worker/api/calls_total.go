package api

import (
	"context"
	"io"

	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/model"
)

func (s *Server) addTotal(service *calls.Service) {
	type request struct {
		CallPath
		model.Preview
	}
	stream(s, operation("GET /v1/calls/{id}/total", "showTotal", "Read a result beside the total of other carriers' (reviewer)"),
		func(ctx context.Context, by model.Caller, in *request) (*download, error) {
			shown, err := service.Total(ctx, by, in.ID, in.Target)
			if err != nil {
				return nil, err
			}
			if in.Digest != "" && in.Digest != shown.Own.Digest {
				return nil, model.Conflict("%s has moved on to another result", in.ID)
			}
			return &download{in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return shown.Write(ctx, w, in.Format, in.Set)
			}}, nil
		})
}
