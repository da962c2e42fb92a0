package client

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

// Diff writes to w each value in which a result differs from another, largest first, and returns what sums them up.
func (c *Client) Diff(ctx context.Context, id string, query DiffQuery, w io.Writer) (*Diff, error) {
	return list[Diff](ctx, c, get(callPath(id, "/diff"), queryOf(query)), w)
}

// Explain writes to w each record behind a figure, largest first, and returns their totals and whether they give the figure.
func (c *Client) Explain(ctx context.Context, id string, query ExplainQuery, w io.Writer) (*Explanation, error) {
	return list[Explanation](ctx, c, get(callPath(id, "/explain"), queryOf(query)), w)
}

// list copies a listing's rows to w, and returns its summary. One that was cut short is an error.
func list[S any](ctx context.Context, c *Client, r request, w io.Writer) (*S, error) {
	r.query.Set("with_summary", "true")
	response, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	summary := new(S)
	if err := readListing(response, w, summary); err != nil {
		return nil, fmt.Errorf("the output is incomplete: %w", err)
	}
	return summary, nil
}

func readListing[S any](response *http.Response, w io.Writer, summary *S) error {
	_, params, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if err != nil {
		return err
	}
	parts := multipart.NewReader(response.Body, params["boundary"])
	rows, err := parts.NextPart()
	if err != nil {
		return err
	}
	// A part is read a few kilobytes at a time, which is too little for each write to a file.
	out := bufio.NewWriterSize(struct{ io.Writer }{w}, 64<<10)
	if _, err := out.ReadFrom(rows); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	last, err := parts.NextPart()
	if err != nil {
		return err
	}
	return json.NewDecoder(last).Decode(summary)
}
