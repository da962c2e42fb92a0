package feeds

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// parse reads a definition by itself, without its template.
func parse(text string) (*Definition, error) {
	d := new(Definition)
	if err := yamlfile.Decode(text, d); err != nil {
		return nil, err
	}
	return d, nil
}

// parseStored reads a definition that has been applied. It is not held to the limits
// again, or one that is past them could be neither replaced nor removed.
func parseStored(text string) (*Definition, error) {
	d := new(Definition)
	return d, yaml.Unmarshal([]byte(text), d)
}

// text is the definition as YAML that [parse] takes.
func (d *Definition) text() (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(d)
	return text.String(), err
}

// extend lays a definition that has parsed over the resolved text of its template.
func extend(extended, text string) (*Definition, error) {
	var base, own yaml.Node
	if err := errors.Join(yaml.Unmarshal([]byte(extended), &base), yaml.Unmarshal([]byte(text), &own)); err != nil {
		return nil, err
	}
	for _, key := range []string{"template", "description"} {
		removeKey(base.Content[0], key)
	}
	d := new(Definition)
	return d, overlay(base.Content[0], own.Content[0]).Decode(d)
}

// overlay merges mappings key by key. Anything else replaces what the template has, and null removes it.
func overlay(base, own *yaml.Node) *yaml.Node {
	if own.Kind == yaml.AliasNode {
		own = own.Alias
	}
	if base == nil || base.Kind != yaml.MappingNode || own.Kind != yaml.MappingNode {
		return own
	}
	base.Style = 0
	for pair := range slices.Chunk(own.Content, 2) {
		if inherited := removeKey(base, pair[0].Value); inherited == nil || pair[1].Tag != "!!null" {
			base.Content = append(base.Content, pair[0], overlay(inherited, pair[1]))
		}
	}
	return base
}

func removeKey(mapping *yaml.Node, key string) (value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			value = mapping.Content[i+1]
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			break
		}
	}
	return value
}
