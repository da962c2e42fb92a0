package yamlfile

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	// maxMarks bounds the parsed tree, which takes up to 400 bytes for a mark.
	maxMarks = 1_000_000
	// maxKeys is for one mapping, in which the library compares every key with every other.
	maxKeys  = 50_000
	maxDepth = 100
	// These hold with each alias written out.
	maxValues    = 2*maxMarks + 1
	maxTextBytes = 16 << 20
)

// checkMarks refuses a text with too many of the characters that can begin a value. It runs before the parser,
// which has no limit of its own, so it also counts those in quotes and comments.
func checkMarks(text string) error {
	marks := 0
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '[', '{', '?':
			marks++
		case '-':
			if i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] > '~') {
				marks++
			}
		}
	}
	if marks > maxMarks {
		return errors.New("the YAML has more than 1,000,000 entries, counted by its commas, colons, brackets and dashes")
	}
	return nil
}

// A budget adds up what a document would take to decode.
type budget struct{ values, textBytes int }

func (b *budget) spend(node *yaml.Node, depth int) error {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	b.values, b.textBytes = b.values+1, b.textBytes+len(node.Value)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: the YAML is nested more than %d deep", line, maxDepth)
	case b.values > maxValues || b.textBytes > maxTextBytes:
		return fmt.Errorf("with its aliases written out, the YAML has more than 2,000,000 values or %d MiB", maxTextBytes>>20)
	case node.Kind == yaml.MappingNode:
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys stops at the first repeat, where the library would list every pair.
func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*maxKeys {
		return fmt.Errorf("line %d: a mapping has more than %d keys", mapping.Line, maxKeys)
	}
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if line, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: mapping key %.64q already defined at line %d", key.Line, key.Value, line)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
