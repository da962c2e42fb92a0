package loads

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// FileOptions say how a file is laid out, and how its values are spelled.
type FileOptions struct {
	tabular.ReadOptions  `yaml:",inline"`
	tabular.ValueOptions `yaml:",inline"`
}

// Check refuses a wrong option.
func (o FileOptions) Check() error {
	return cmp.Or(o.ReadOptions.Validate(), o.ValueOptions.Validate())
}

// Opener is the [Job.Open] of a file.
func (o FileOptions) Opener(file client.Upload) func(context.Context, []string) (*tabular.Reader, error) {
	return func(_ context.Context, expected []string) (*tabular.Reader, error) {
		if file.Body == nil {
			return nil, client.Invalid("the request has no file")
		}
		return tabular.Open(file.Body, file.Name, expected, o.ReadOptions)
	}
}

// ParseFileOptions reads them from YAML or JSON, over what they are in base.
func ParseFileOptions(text string, base FileOptions) (FileOptions, error) {
	if err := cmp.Or(yamlfile.Decode(text, &base), base.Check()); err != nil {
		return base, client.Invalid("file settings: %v", err)
	}
	return base, nil
}

// Rehearse refuses a job that no source could make work, and runs nothing. A layout, if there is one, tells the source's columns.
func (s *Service) Rehearse(ctx context.Context, conn *pgx.Conn, job Job, layout *tabular.Layout) error {
	bound, err := job.Mapping.Bind(ctx, conn, s.config.Schemas)
	if err != nil {
		return err
	}
	setting := mapping.Setting{Unrun: true, Values: job.Values, Expressions: s.config.Expressions}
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
	plan := bulk.Plan{Targets: program.Targets}
	if err := job.Shape(&plan); err != nil {
		return err
	}
	return plan.Check()
}

// Load writes a file to a table, matching columns by header.
func (s *Service) Load(ctx context.Context, by client.Caller, table string, file client.Upload, options client.LoadOptions) (*client.LoadRun, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	settings, err := ParseFileOptions(options.Read, FileOptions{})
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, Job{
		Report:  client.LoadRun{Action: "load", By: by.Name, Source: file.Name},
		Mapping: &mapping.Mapping{Row: mapping.Row{Table: table, Key: options.Key}, Ignore: options.Ignore, Control: mapping.Control{Amount: options.Amount}},
		Values:  settings.ValueOptions, Open: settings.Opener(file), Options: options.RunOptions,
		Shape: func(plan *bulk.Plan) error {
			target := &plan.Targets[0]
			if target.Mode = cmp.Or(options.Mode, bulk.Insert); len(target.Key) > 0 && !target.Table.IsUnique(target.Key) {
				return client.Invalid("%s has no unique key on (%s)", table, strings.Join(target.Key, ", "))
			}
			return nil
		},
	})
}
