package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// DecodeIncluding is [Decode], with each value that is tagged !file replaced by the text that read gives for it.
func DecodeIncluding(text string, into any, read func(path string) (string, error)) error {
	document, err := parse(text)
	if err != nil {
		return err
	}
	included, err := include(document, read)
	if err != nil {
		return err
	}
	if !included {
		return Decode(text, into)
	}
	rewritten, err := yaml.Marshal(document)
	if err != nil {
		return err
	}
	err = Decode(string(rewritten), into)
	if err != nil {
		return withOriginalLines(err, document, rewritten)
	}
	return nil
}

// include also takes out comments and flow style, so that each entry is written on a line of its own.
func include(node *yaml.Node, read func(path string) (string, error)) (included bool, err error) {
	node.HeadComment = ""
	node.LineComment = ""
	node.FootComment = ""
	node.Style &^= yaml.FlowStyle
	if node.Tag == "!file" {
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
		node.Value, err = read(node.Value)
		if err != nil {
			return false, fmt.Errorf("line %d: %w", node.Line, err)
		}
		return true, nil
	}
	for _, child := range node.Content {
		inChild, childErr := include(child, read)
		included, err = included || inChild, errors.Join(err, childErr)
	}
	return included, err
}

var lineNumber = regexp.MustCompile(`\bline \d+`)

// withOriginalLines makes an error about the rewritten text speak of the lines that the person wrote.
func withOriginalLines(fault error, original *yaml.Node, rewritten []byte) error {
	lines := map[string]string{}
	var pair func(before, after *yaml.Node)
	pair = func(before, after *yaml.Node) {
		lines["line "+strconv.Itoa(after.Line)] = "line " + strconv.Itoa(before.Line)
		for i := range min(len(before.Content), len(after.Content)) {
			pair(before.Content[i], after.Content[i])
		}
	}
	var reread yaml.Node
	if yaml.Unmarshal(rewritten, &reread) != nil {
		return fault
	}
	pair(original, &reread)
	return errors.New(lineNumber.ReplaceAllStringFunc(fault.Error(), func(line string) string { return cmp.Or(lines[line], line) }))
}
