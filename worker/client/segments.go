package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

func segmentPath(id int64, rest string) string { return fmt.Sprintf("/v1/segments/%d%s", id, rest) }

// Segments lists segments.
func (c *Client) Segments(ctx context.Context, filter SegmentFilter) (*SegmentList, error) {
	return decode[SegmentList](ctx, c, get("/v1/segments", queryOf(filter)))
}

// SegmentValues writes a segment's values to w as CSV, which is its archive.
func (c *Client) SegmentValues(ctx context.Context, id int64, w io.Writer) error {
	return c.download(ctx, get(segmentPath(id, "/values"), nil), w)
}

// ArchiveSegment removes a segment's values, if proof shows that the caller has them all.
func (c *Client) ArchiveSegment(ctx context.Context, id int64, proof Archived) (*Segment, error) {
	return decode[Segment](ctx, c, withJSON(http.MethodPost, segmentPath(id, "/archive"), proof))
}

// RestoreSegment puts back the values of an archive, which is uncompressed.
func (c *Client) RestoreSegment(ctx context.Context, archive io.Reader) (*Segment, error) {
	return decode[Segment](ctx, c, withFile(Upload{Body: archive}, "/v1/segments/restore", nil))
}

// DropSegment removes a segment's values for good.
func (c *Client) DropSegment(ctx context.Context, id int64) (*Segment, error) {
	return decode[Segment](ctx, c, request{method: http.MethodDelete, path: segmentPath(id, "")})
}
