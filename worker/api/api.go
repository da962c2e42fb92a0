// Package api serves the worker's operations over HTTP, with an OpenAPI description.
//
// It only translates. Each operation checks its own caller, so the console,
// which calls the same ones, cannot differ from it.
package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/tokens"
)

// Server is the routes under /v1, which all need a token.
type Server struct {
	api    huma.API
	tokens *tokens.Store
	log    zerolog.Logger
	limits Limits
	pacer  *pacer
	drain  *drain
}

type callerKey struct{}

// New adds /v1/tokens and /openapi.json to mux. Domains are added by the Add methods.
// connections is the size of the ledger's pool for long work.
func New(mux *http.ServeMux, store *tokens.Store, limits Limits, connections int, log zerolog.Logger) *Server {
	config := huma.DefaultConfig("datacall", "1")
	// No documentation page, since it would load scripts from outside, and no links to schemas in answers.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.RejectUnknownQueryParameters = true
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Transformers = append(config.Transformers, shortenProblems)
	s := &Server{api: humago.New(mux, config), tokens: store, log: log, limits: limits}
	s.pacer, s.drain = newPacer(limits.RequestsPerSecond), newDrain(connections)
	s.api.UseMiddleware(s.authenticate, s.boundUpload)
	s.addTokens()
	return s
}

// shortenProblems lists only the first of a request's wrong fields, and without
// their values: each may quote the whole body.
func shortenProblems(_ huma.Context, _ string, body any) (any, error) {
	const maxListed = 20
	if problems, ok := body.(*huma.ErrorModel); ok {
		problems.Errors = problems.Errors[:min(len(problems.Errors), maxListed)]
		for _, problem := range problems.Errors {
			problem.Value = nil
		}
	}
	return body, nil
}

// schemaName keeps types of one name in different packages apart.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if pkg := path.Base(t.PkgPath()); t.PkgPath() != "" && pkg != "model" {
		return pkg + "." + name
	}
	return name
}

func (s *Server) authenticate(ctx huma.Context, next func(huma.Context)) {
	ctx.SetHeader("Cache-Control", "no-store")
	ctx.SetHeader("X-Content-Type-Options", "nosniff")
	secret := strings.TrimSpace(strings.TrimPrefix(ctx.Header("Authorization"), "Bearer"))
	if refusal := s.pacer.wait(ctx.Context(), secret); refusal != nil {
		ctx.SetHeader("Retry-After", "1")
		s.refuse(ctx, refusal)
		return
	}
	caller, err := s.tokens.Authenticate(ctx.Context(), secret)
	if err != nil {
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		s.refuse(ctx, s.explain(ledger.Outage(err)))
		return
	}
	s.pacer.recognize(secret, caller.Name)
	next(huma.WithValue(ctx, callerKey{}, caller))
}

// boundUpload refuses a body that says it is too large. One that does not say is counted as it is read.
func (s *Server) boundUpload(ctx huma.Context, next func(huma.Context)) {
	if request, _ := humago.Unwrap(ctx); request.ContentLength > s.limits.MaxUpload {
		s.refuse(ctx, errLargeUpload(s.limits.MaxUpload))
		return
	}
	next(huma.WithValue(ctx, maxUploadKey{}, s.limits.MaxUpload))
}

func (s *Server) refuse(ctx huma.Context, refusal *model.Error) {
	ctx.SetHeader("Content-Type", "application/json")
	ctx.SetStatus(refusal.Status)
	_ = s.api.Marshal(ctx.BodyWriter(), "application/json", refusal) // The caller has gone if this fails.
}

// explain keeps the text of an unexpected error in the log, and away from callers.
func (s *Server) explain(err error) *model.Error {
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		return refusal
	}
	if errors.Is(err, ledger.ErrUncompared) {
		return model.Unavailable("%v", ledger.ErrUncompared)
	}
	if !errors.Is(err, context.Canceled) {
		s.log.Error().Err(err).Msg("request failed")
	}
	if ledger.IsOutage(err) {
		return model.Unavailable("the worker cannot reach its database: try again")
	}
	return &model.Error{Status: http.StatusInternalServerError, Code: "internal", Detail: "the worker failed; its log has the cause"}
}

type answer[T any] struct{ Body *T }

// operation describes a route, given as "METHOD /path".
func operation(route, id, summary string) huma.Operation {
	method, pattern, _ := strings.Cut(route, " ")
	return huma.Operation{Method: method, Path: pattern, OperationID: id, Summary: summary}
}

// route serves an operation that answers in JSON.
func route[In, Out any](s *Server, op huma.Operation, do func(context.Context, model.Caller, *In) (*Out, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := do(ctx, ctx.Value(callerKey{}).(model.Caller), in)
		if err != nil {
			return nil, s.explain(err)
		}
		return &answer[Out]{out}, nil
	})
}

// download is an answer that is streamed.
type download struct {
	contentType string
	write       func(context.Context, io.Writer) error
}

// stream serves an operation that answers with a download. An error before the
// first byte is an ordinary refusal. A later one breaks the connection, so that
// a part is never taken for the whole.
func stream[In any](s *Server, op huma.Operation, open func(context.Context, model.Caller, *In) (*download, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		file, err := open(ctx, ctx.Value(callerKey{}).(model.Caller), in)
		if err != nil {
			return nil, s.explain(err)
		}
		return &huma.StreamResponse{Body: func(response huma.Context) {
			response.SetHeader("Content-Type", file.contentType)
			_, writer := humago.Unwrap(response)
			body := &watchedWriter{ResponseWriter: writer}
			if err := file.write(ctx, body); err != nil {
				refusal := s.explain(err)
				if body.started {
					panic(http.ErrAbortHandler)
				}
				s.refuse(response, refusal)
			}
		}}, nil
	})
}

type watchedWriter struct {
	http.ResponseWriter
	started bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.started = true
	// A listener that takes no deadline still writes.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(downloadPatience))
	return w.ResponseWriter.Write(data)
}
