package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	// octal leaves out 00 to 07, which mean the same in decimal.
	octal    = regexp.MustCompile(`^[-+]?0+[1-7][0-7]+$`)
	fraction = regexp.MustCompile(`^[-+]?\d*\.\d*[1-9]\d*$`)
)

// checkNumbers refuses the numbers that the library changes without a word: it reads the position 017 as 15, and cuts
// 2.5 to 2 for an integer. Both are right as text, so it quotes them, and has the library say which ones a number takes.
// The document must have decoded without a fault, and is of no use afterwards.
func checkNumbers(document *yaml.Node, into any) error {
	if !quoteDoubtful(document) {
		return nil
	}
	root := reflect.TypeOf(into).Elem()
	err := document.Decode(reflect.New(root).Interface())
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return nil
	}
	types := typesWithin(root)
	for _, problem := range mismatch.Errors {
		parts := wrongType.FindStringSubmatch(problem)
		if parts == nil {
			continue
		}
		line, number, takes := parts[1], parts[3], wanted(types[parts[4]])
		if octal.MatchString(number) {
			return fmt.Errorf("%s: YAML reads %s as an octal number: leave out the leading zeros", line, number)
		}
		if takes != anyNumber {
			return fmt.Errorf("%s: expected %s, not %q", line, takes, number)
		}
	}
	return nil
}

// quoteDoubtful turns each such number into text, and reports whether there was one.
func quoteDoubtful(node *yaml.Node) bool {
	isNumber := node.Tag == "!!int" || node.Tag == "!!float"
	if isNumber && (octal.MatchString(node.Value) || fraction.MatchString(node.Value)) {
		node.SetString(node.Value)
		return true
	}
	found := false
	for _, child := range node.Content {
		inChild := quoteDoubtful(child)
		found = found || inChild
	}
	return found
}
