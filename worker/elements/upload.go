package elements

import (
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// upload is a catalog or a filled template, with what its sender says about reading it.
type upload struct {
	model.Upload
	options tabular.ReadOptions
	parsers parsers
}

// parsers has the value parser of each type.
type parsers map[model.ElementType]*pgvalue.Parser

func newUpload(file model.Upload, settings string) (*upload, error) {
	// An element may well be named "total".
	options, err := loads.ParseFileOptions(settings, loads.FileOptions{ReadOptions: tabular.ReadOptions{Totals: tabular.LoadTotals}})
	if err != nil {
		return nil, err
	}
	u := &upload{Upload: file, options: options.ReadOptions, parsers: parsers{}}
	for elementType, postgresType := range PostgresTypes {
		u.parsers[elementType], err = pgvalue.NewParser(postgresType, options.ValueOptions)
		if err != nil {
			return nil, err
		}
	}
	return u, nil
}

func (u *upload) open(expected []string) (*tabular.Reader, error) {
	return tabular.Open(u.Body, u.Name, expected, u.options)
}

func newChecker(e model.Element) (mapping.Checker, error) {
	field := mapping.Field{Type: PostgresTypes[e.Type], Pattern: e.Pattern, In: e.In}
	if e.Min != "" {
		field.Min = &e.Min
	}
	if e.Max != "" {
		field.Max = &e.Max
	}
	return mapping.NewChecker(e.Name, field)
}
