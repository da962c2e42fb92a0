package loads

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// Spec describes a run to be made.
type Spec struct {
	// Report has the run's Action, By, Source, and Feed and FeedVersion if it has them.
	// The rows of a feed's run are journaled as that feed's, and the run can be undone.
	Report model.LoadRun
	File   FolderFile

	Mapping   *mapping.Mapping
	Values    pgvalue.ValueOptions
	Arguments map[string]string
	// Open opens the source, whose header has some of the expected names.
	Open func(ctx context.Context, expected []string) (*tabular.Reader, error)
	// Confirm, if set, is asked before a run deletes rows. What it doubts holds the run.
	Confirm func(ctx context.Context) (doubt string)
	// Shape gives the plan's targets their modes, and whatever else the mapping does not say.
	Shape func(plan *bulk.Plan) error

	Options model.RunOptions
	Guard   Guard

	// body, if set, is closed to break off a read that waits.
	body io.Closer
}

// ReadFile makes a file the source. If the run is stopped, a body that can be closed is.
func (s *Spec) ReadFile(file model.Upload, options FileOptions) {
	s.Open = options.Opener(file)
	s.body, _ = file.Body.(io.Closer)
}

// Rehearse refuses a spec that no source could make work, and runs nothing. A layout, if there is one, tells the source's columns.
func (s *Service) Rehearse(ctx context.Context, conn *pgx.Conn, spec Spec, layout *tabular.Layout) error {
	bound, err := spec.Mapping.Bind(ctx, conn, s.config.Schemas)
	if err != nil {
		return err
	}
	setting := mapping.Setting{CheckOnly: true, Values: spec.Values, Expressions: s.config.Expressions, RowFilters: s.config.RowFilters}
	if layout != nil {
		if setting.Reader, err = tabular.NewReader(layout.Columns(), bound.Expected(), nil); err != nil {
			return model.Invalid("layout: %v", err)
		}
	}
	program, err := bound.Compile(ctx, setting)
	if err != nil {
		return err
	}
	defer program.Close()
	plan := bulk.Plan{Targets: program.Targets, RowFilters: s.config.RowFilters}
	if err := spec.Shape(&plan); err != nil {
		return err
	}
	return plan.Check()
}
