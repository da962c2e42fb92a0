package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/datacall/datacall/sqlexec/records/snapshot"
	"github.com/datacall/datacall/sqlexec/tabular"
)

func tableRecordsPath(table string) string { return "/v1/tables/" + url.PathEscape(table) + "/records" }

// Records writes the rows of table that the CQL query where matches to w.
func (c *Client) Records(ctx context.Context, table, where string, format tabular.Format, w io.Writer) error {
	query := url.Values{"where": {where}}
	put(query, "format", format)
	return c.download(ctx, get(tableRecordsPath(table), query), w)
}

// DeleteRecords removes the rows of table that the CQL query where matches.
func (c *Client) DeleteRecords(ctx context.Context, table, where string, dryRun bool) (*Deletion, error) {
	query := url.Values{"where": {where}}
	put(query, "dry_run", dryRun)
	return changing(decode[Deletion](ctx, c, request{method: http.MethodDelete, path: tableRecordsPath(table), query: query}))
}

// Snapshots gives snapshots of the base schema, for [records.Save] and [records.Compare].
func (c *Client) Snapshots(ctx context.Context) snapshot.Source {
	return func(scope snapshot.Scope, each func(snapshot.Heading, io.Reader) error) error {
		response, err := c.open(ctx, get("/v1/snapshot", url.Values{"table": scope.Tables, "ignore": scope.Ignore, "keep": scope.Keep}))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, params, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
		if err != nil {
			return err
		}
		parts := multipart.NewReader(response.Body, params["boundary"])
		for {
			part, err := parts.NextPart()
			if err == io.EOF { //nolint:errorlint // A wrapped EOF is a stream cut short.
				return nil
			} else if err != nil {
				return fmt.Errorf("the snapshot is incomplete: %w", err)
			}
			var heading snapshot.Heading
			text, err := url.QueryUnescape(part.Header.Get(SnapshotHeader))
			if err := errors.Join(err, json.Unmarshal([]byte(text), &heading)); err != nil {
				return fmt.Errorf("read the worker's answer: %w", err)
			}
			if err := each(heading, part); err != nil {
				return err
			}
		}
	}
}
