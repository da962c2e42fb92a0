package loads

import (
	"cmp"
	"context"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/model"
)

// FileOptions say how a file is laid out, and how its values are spelled.
type FileOptions struct {
	tabular.ReadOptions  `yaml:",inline"`
	pgvalue.ValueOptions `yaml:",inline"`
}

// Check refuses a wrong option.
func (o FileOptions) Check() error {
	return cmp.Or(o.ReadOptions.Validate(), o.ValueOptions.Validate())
}

// Opener is the [Spec.Open] of a file.
func (o FileOptions) Opener(file model.Upload) func(context.Context, []string) (*tabular.Reader, error) {
	return func(_ context.Context, expected []string) (*tabular.Reader, error) {
		if file.Body == nil {
			return nil, model.Invalid("the request has no file")
		}
		return tabular.Open(file.Body, file.Name, expected, o.ReadOptions)
	}
}

// ParseFileOptions reads them from YAML or JSON, over what they are in base.
func ParseFileOptions(text string, base FileOptions) (FileOptions, error) {
	if err := cmp.Or(yamlfile.Decode(text, &base), base.Check()); err != nil {
		return base, model.Invalid("file settings: %v", err)
	}
	return base, nil
}
