package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// OpenFiling opens a filing, or its next version. It is safe to repeat.
func (c *Client) OpenFiling(ctx context.Context, filing FilingRequest) (*Call, error) {
	return decode[Call](ctx, c, withJSON(http.MethodPost, "/v1/filings", filing))
}

// Filled describes a filing's held result as it would be filed, or a filed one as it was.
func (c *Client) Filled(ctx context.Context, id string, query FillQuery) (*FilledFiles, error) {
	return decode[FilledFiles](ctx, c, get(callPath(id, "/filled"), queryOf(query)))
}

// File passes a filing's send gate. It is safe to repeat, and [Client.FilingFile] gets the files.
func (c *Client) File(ctx context.Context, id string, decision FileDecision) (*FileAnswer, error) {
	return decode[FileAnswer](ctx, c, withJSON(http.MethodPost, callPath(id, "/file"), decision))
}

// FilingFile writes any file of a filing to w, and fails unless what it wrote has the file's SHA-256.
func (c *Client) FilingFile(ctx context.Context, id string, file KeptFile, w io.Writer) error {
	sum := sha256.New()
	if err := c.download(ctx, get(callPath(id, "/files/"+url.PathEscape(string(file.SHA256))), nil), io.MultiWriter(w, sum)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != string(file.SHA256) {
		return fmt.Errorf("%s did not arrive with the SHA-256 %s", file.Name, file.SHA256)
	}
	return nil
}

// RecordReceipt records the requester's acknowledgement of a filed run.
func (c *Client) RecordReceipt(ctx context.Context, id string, receipt ReceiptRequest) (*Call, error) {
	return decode[Call](ctx, c, withJSON(http.MethodPost, callPath(id, "/receipt"), receipt))
}

// ExportFiling writes a zip of the folder that `datacall verify` checks.
func (c *Client) ExportFiling(ctx context.Context, id string, w io.Writer) error {
	return c.download(ctx, get(callPath(id, "/export"), nil), w)
}

// StartSeries starts a recurring filing. It is safe to repeat.
func (c *Client) StartSeries(ctx context.Context, series SeriesRequest) (*Series, error) {
	return decode[Series](ctx, c, withJSON(http.MethodPost, "/v1/series", series))
}

// Series lists the recurring filings.
func (c *Client) Series(ctx context.Context) (*SeriesList, error) {
	return decode[SeriesList](ctx, c, get("/v1/series", nil))
}

// EndSeries has a series open no more filings.
func (c *Client) EndSeries(ctx context.Context, id string) (*Series, error) {
	return decode[Series](ctx, c, request{method: http.MethodPost, path: "/v1/series/" + url.PathEscape(id) + "/end"})
}
