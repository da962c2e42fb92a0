package feeds

import (
	"context"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// Run runs a feed on this worker, and waits for the outcome. Without an upload it reads
// the feed's database, or the next file of its folder. The run goes on if ctx ends.
func (s *Service) Run(ctx context.Context, by model.Caller, name string, file model.Upload, run model.FeedRun) (*model.LoadRun, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	ctx, done := s.loads.Detach(ctx)
	defer done()
	f, err := read(ctx, s.ledger.Pool(), name, 0)
	if err != nil {
		return nil, err
	}
	if f.Template {
		return nil, model.Invalid("%s is a template: run a feed that extends it", name)
	}
	spec, err := s.spec(f, run)
	if err != nil {
		return nil, err
	}
	spec.Report.By = by.Name
	if file.Body == nil {
		return s.runSource(ctx, f, spec, false)
	}
	spec.Report.Source = file.Name
	spec.ReadFile(file, f.FileOptions)
	return s.loads.Run(ctx, spec)
}

func (s *Service) runSource(ctx context.Context, f *stored, spec loads.Spec, scheduled bool) (*model.LoadRun, error) {
	if f.Source == (Source{}) {
		return nil, model.Invalid("%s has no source: give it a file with --file", f.Name)
	}
	spec.Report.Source = f.Source.String()
	if err := s.checkSource(f.Source); err != nil {
		return s.failRun(ctx, spec, model.Unavailable("source: %v", err))
	}
	if f.Source.Connection == "" {
		return s.runFolder(ctx, f, spec, scheduled)
	}
	query := s.query(f.Definition, spec.Arguments)
	defer query.Close()
	spec.Open, spec.Confirm = query.Open, query.Confirm
	return s.loads.Run(ctx, spec)
}

// failRun records a source that cannot be read as a failed run, so that a schedule's trouble is seen and told of.
func (s *Service) failRun(ctx context.Context, spec loads.Spec, cause error) (*model.LoadRun, error) {
	spec.Open = func(context.Context, []string) (*tabular.Reader, error) { return nil, cause }
	return s.loads.Run(ctx, spec)
}
