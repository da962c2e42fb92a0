package loads

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// Rehearse refuses a job that no source could make work, and runs nothing. A layout, if there is one, tells the source's columns.
func (s *Service) Rehearse(ctx context.Context, conn *pgx.Conn, job Job, layout *tabular.Layout) error {
	bound, err := job.Mapping.Bind(ctx, conn, s.config.Schemas)
	if err != nil {
		return err
	}
	setting := mapping.Setting{Unrun: true, Values: job.Values, Expressions: s.config.Expressions, RowFilters: s.config.RowFilters}
	if layout != nil {
		if setting.Reader, err = tabular.NewReader(layout.Columns(), bound.Expected(), nil); err != nil {
			return client.Invalid("layout: %v", err)
		}
	}
	program, err := bound.Compile(ctx, setting)
	if err != nil {
		return err
	}
	defer program.Close()
	plan := bulk.Plan{Targets: program.Targets, RowFilters: s.config.RowFilters}
	if err := job.Shape(&plan); err != nil {
		return err
	}
	return plan.Check()
}
