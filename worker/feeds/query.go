package feeds

import (
	"maps"
	"slices"

	"github.com/datacall/datacall/worker/feeds/source"
)

// query is what a run with these arguments reads from the feed's database.
func (s *Service) query(d *Definition, arguments map[string]string) *source.Query {
	params := map[string]source.Param{}
	for name, param := range d.Params {
		value := param.Default
		// Only a parameter with a default can be given as null.
		if argument, given := arguments[name]; given && (argument != "" || value != nil) {
			value = &argument
		}
		params[name] = source.Param{Type: param.Type, Value: value}
	}
	url := s.config.Options.Connections[d.Source.Connection]
	return &source.Query{URL: url, Table: d.Source.Table, SQL: d.Source.Query, Params: params}
}

// checkQuery refuses a query that asks for a value which no run could give it.
func (s *Service) checkQuery(d *Definition) error {
	url, known := s.config.Options.Connections[d.Source.Connection]
	if !known {
		return nil
	}
	return source.CheckQuery(url, d.Source.Query, slices.Sorted(maps.Keys(d.Params)))
}
