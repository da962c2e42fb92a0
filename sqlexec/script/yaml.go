package script

import (
	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// patternFile differs from [messages.Pattern] only in how it spells parameters.
type patternFile struct {
	Name     string                `yaml:"name"`
	Requires messages.Requirements `yaml:"requires"`
	Params   map[string]paramEntry `yaml:"params"`
	Setup    string                `yaml:"setup"`
	Extract  string                `yaml:"extract"`
	Teardown string                `yaml:"teardown"`
	Results  []messages.ResultSpec `yaml:"results"`

	ValidOnly bool                `yaml:"valid_only"`
	Valuation *messages.Valuation `yaml:"valuation"`
}

type paramEntry struct {
	Type messages.ParamType `yaml:"type"`
	// Default is a node to tell null from absent, and to keep 1.10 and 007 as written.
	Default     yaml.Node `yaml:"default"`
	Optional    bool      `yaml:"optional"`
	Description string    `yaml:"description"`
}

func parseYAML(text string) (*messages.Pattern, error) {
	var file patternFile
	if err := yamlfile.Decode(text, &file); err != nil {
		return nil, err
	}
	p := &messages.Pattern{
		Name: file.Name, Requires: file.Requires, Results: file.Results,
		Setup: file.Setup, Extract: file.Extract, Teardown: file.Teardown,
		ValidOnly: file.ValidOnly, Valuation: file.Valuation,
	}
	if len(file.Params) > 0 {
		p.Params = make(map[string]messages.Param, len(file.Params))
	}
	for name, entry := range file.Params {
		param := messages.Param{Type: entry.Type, Optional: entry.Optional, Description: entry.Description}
		if !entry.Default.IsZero() {
			if err := entry.Default.Decode(&param.Default); err != nil {
				return nil, &ParamError{name, "needs a single value or null as its default"}
			}
			param.Optional = param.Default == nil
		}
		p.Params[name] = param
	}
	return p, nil
}
