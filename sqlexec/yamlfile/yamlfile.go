// Package yamlfile reads and decodes the files that people write: patterns, definitions
// and settings. It bounds the time and memory that a file can take.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxListedProblems = 20

var unknownField = regexp.MustCompile(`field (\S+) not found in type [^\s;]+`)

// Decode takes at most one document, with no key that into lacks. Its errors
// speak of keys and not of Go's fields. An empty text leaves into as it is.
func Decode(text string, into any) error {
	if _, err := parse(text); err != nil {
		return err
	}
	return decodeStrictly(text, into)
}

// decodeStrictly parses the text again, since only a decoder of text can refuse unknown keys.
func decodeStrictly(text string, into any) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return explain(mismatch.Errors)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// parse returns the text's one document, if it is within the limits.
func parse(text string) (*yaml.Node, error) {
	if err := checkMarks(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New("a file holds one YAML document, and this has more after a ---")
	}
	return &document, new(budget).spend(&document, 0)
}

func explain(problems []string) error {
	text := strings.Join(problems[:min(len(problems), maxListedProblems)], "; ")
	if more := len(problems) - maxListedProblems; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	text = strings.ReplaceAll(text, "into time.Duration", "into a duration such as 90s, 10m or 72h")
	return errors.New(unknownField.ReplaceAllString(text, `unknown key "$1"`))
}
