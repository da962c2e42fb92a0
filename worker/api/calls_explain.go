package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/textproto"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

// ListingPath is what the routes of a diff and of an explanation share.
type ListingPath struct {
	CallPath
	WithSummary bool `query:"with_summary" doc:"Answer in multipart/mixed: the rows, and then their summary in JSON"`
}

func (s *Server) addListings(service *calls.Service) {
	type diff struct {
		ListingPath
		model.DiffQuery
	}
	stream(s, operation("GET /v1/calls/{id}/diff", "diffResult", "List how a result differs from another, largest first (reviewer)"),
		func(ctx context.Context, by model.Caller, in *diff) (*download, error) {
			listing, err := service.Diff(ctx, by, in.ID, in.DiffQuery)
			if err != nil {
				return nil, err
			}
			return downloadOf(listing, in.Format, in.WithSummary), nil
		})

	type explain struct {
		ListingPath
		model.ExplainQuery
	}
	stream(s, operation("GET /v1/calls/{id}/explain", "explainFigure", "List the records behind a figure, largest first (reviewer)"),
		func(ctx context.Context, by model.Caller, in *explain) (*download, error) {
			listing, err := service.Explain(ctx, by, in.ID, in.ExplainQuery)
			if err != nil {
				return nil, err
			}
			return downloadOf(listing, in.Format, in.WithSummary), nil
		})
}

// downloadOf closes the listing once it is written.
func downloadOf[S any](listing *results.Listing[S], format tabular.Format, withSummary bool) *download {
	if !withSummary {
		return &download{format.ContentType(), func(ctx context.Context, w io.Writer) error {
			defer listing.Close()
			return listing.Write(ctx, w, format)
		}}
	}
	// Nothing leaves the buffer before the rows have begun, so that they can still be refused.
	buffer := bufio.NewWriter(nil)
	parts := multipart.NewWriter(buffer)
	return &download{"multipart/mixed; boundary=" + parts.Boundary(), func(ctx context.Context, w io.Writer) error {
		defer listing.Close()
		buffer.Reset(w)
		rows, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {format.ContentType()}})
		if err != nil {
			return err
		}
		if err := listing.Write(ctx, rows, format); err != nil {
			return err
		}
		summary, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/json"}})
		if err != nil {
			return err
		}
		return errors.Join(json.NewEncoder(summary).Encode(listing.Summary), parts.Close(), buffer.Flush())
	}}
}
