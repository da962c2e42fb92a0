package api

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/textproto"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/model"
	recordservice "github.com/datacall/datacall/worker/records"
)

// Selection is the table and the query of a read or a delete.
type Selection struct {
	Table string `path:"table" pattern:"^[^\\x00]+$"`
	Where string `query:"where" doc:"A CQL query; cql.allRecords=1 selects every record"`
}

// Resolve refuses a second query, since only the first would be read and a delete would take too much.
func (*Selection) Resolve(ctx huma.Context) []error {
	if address := ctx.URL(); len(address.Query()["where"]) > 1 {
		return []error{&huma.ErrorDetail{Location: "query.where", Message: "give one query: join clauses with and"}}
	}
	return nil
}

// AddRecords serves reads, deletes and snapshots.
func (s *Server) AddRecords(service *recordservice.Service) {
	type read struct {
		Selection
		Format tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx,parquet" default:"csv"`
	}
	stream(s, operation("GET /v1/tables/{table}/records", "readRecords", "Read the records that a query matches (admin)"),
		func(_ context.Context, by model.Caller, in *read) (*download, error) {
			return s.drain.download(in.Format.ContentType(), func(ctx context.Context, w io.Writer) error {
				return service.Read(ctx, by, in.Table, in.Where, in.Format, w)
			})
		})
	type deletion struct {
		Selection
		DryRun bool `query:"dry_run" doc:"Count the records, and delete none"`
	}
	route(s, operation("DELETE /v1/tables/{table}/records", "deleteRecords", "Delete the records that a query matches (admin)"),
		func(ctx context.Context, by model.Caller, in *deletion) (*model.Deletion, error) {
			return service.Delete(ctx, by, in.Table, in.Where, in.DryRun)
		})
	stream(s, operation("GET /v1/snapshot", "takeSnapshot", "Read tables as sorted text, one part each (admin)"),
		func(_ context.Context, by model.Caller, scope *records.Scope) (*download, error) {
			boundary := rand.Text()
			return s.drain.download("multipart/mixed; boundary="+boundary, func(ctx context.Context, w io.Writer) error {
				out := bufio.NewWriterSize(w, 64<<10)
				parts := multipart.NewWriter(out)
				_ = parts.SetBoundary(boundary) // It is letters and digits.
				err := service.Snapshot(ctx, by, *scope, func(heading records.Heading) (io.Writer, error) {
					text, _ := json.Marshal(heading) // It is all strings.
					return parts.CreatePart(textproto.MIMEHeader{model.SnapshotHeader: {url.QueryEscape(string(text))}})
				})
				if err != nil {
					return err
				}
				_ = parts.Close() // Flush has its error.
				return out.Flush()
			})
		})
}
