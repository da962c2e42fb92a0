package loads

import (
	"cmp"
	"context"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// Load writes a file to a table, matching columns by header.
func (s *Service) Load(
	ctx context.Context, by model.Caller, table string, file model.Upload, options model.LoadOptions,
) (*model.LoadRun, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	settings, err := ParseFileOptions(options.Read, FileOptions{})
	if err != nil {
		return nil, err
	}
	spec := Spec{
		Report: model.LoadRun{Action: "load", By: by.Name, Source: file.Name},
		Mapping: &mapping.Mapping{
			Row: mapping.Row{Table: table, Key: options.Key}, Ignore: options.Ignore, Control: mapping.Control{Amount: options.Amount},
		},
		Values: settings.ValueOptions, Options: options.RunOptions,
		Shape: func(plan *bulk.Plan) error {
			target := &plan.Targets[0]
			target.Mode = cmp.Or(options.Mode, bulk.Insert)
			if len(target.Key) > 0 && !target.Table.IsUnique(target.Key) {
				return model.Invalid("%s has no unique key on (%s)", table, strings.Join(target.Key, ", "))
			}
			return nil
		},
	}
	spec.Report.Settings = &model.RunSettings{Read: options.Read, Key: options.Key, Ignore: options.Ignore, Amount: options.Amount}
	spec.ReadFile(file, settings)
	ctx, done := s.Detach(ctx)
	defer done()
	return s.Run(ctx, spec)
}
