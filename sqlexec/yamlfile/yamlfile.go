// Package yamlfile reads and decodes the files that people write: patterns, definitions
// and settings. It bounds the time and memory that a file can take.
package yamlfile

import (
	"errors"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode takes at most one document, with no key that into lacks. Its errors
// speak of keys and values, and not of Go's fields and types.
// An empty text leaves into as it is.
func Decode(text string, into any) error {
	document, err := parse(text)
	if err != nil {
		return err
	}
	err = decodeStrictly(text, into)
	if err != nil {
		return err
	}
	return checkNumbers(document, into)
}

// decodeStrictly parses the text again, since only a decoder of text can refuse unknown keys.
func decodeStrictly(text string, into any) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return explain(mismatch.Errors, reflect.TypeOf(into))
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
	err := decoder.Decode(&document)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, withUnseenCause(err, text)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New("a file holds one YAML document, and this has more after a ---")
	}
	return &document, new(budget).spend(&document, 0)
}
