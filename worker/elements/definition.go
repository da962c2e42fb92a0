package elements

import (
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/model"
)

const maxDefinitionBytes = 16 << 20

// ReadDefinition reads a YAML file, as UTF-8.
func ReadDefinition(from io.Reader) ([]byte, error) {
	text, err := yamlfile.ReadText(from, maxDefinitionBytes)
	if err != nil {
		return nil, model.Invalid("%v", err)
	}
	return []byte(text), nil
}

// DecodeYAML takes one document, with no key that it does not know.
func DecodeYAML[T any](text []byte) (decoded T, err error) {
	if err := yamlfile.Decode(string(text), &decoded); err != nil {
		return decoded, model.Invalid("%v", err)
	}
	return decoded, nil
}

// OneOrMany is a YAML list that needs no brackets when it has one item.
type OneOrMany[T any] []T

// UnmarshalYAML takes one item or a list.
func (list *OneOrMany[T]) UnmarshalYAML(node *yaml.Node) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	// Item by item, since decoding a list would pass over a null in it.
	*list = make([]T, len(items))
	for i, item := range items {
		if err := item.Decode(&(*list)[i]); err != nil {
			return err
		}
	}
	return nil
}
