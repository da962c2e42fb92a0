package elements

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads"
)

const (
	maxDefinitionBytes = 16 << 20
	// maxNameBytes is where Postgres silently cuts a name.
	maxNameBytes = 63
	maxProblems  = 20
)

// readDefinition gives UTF-8, also for the UTF-16 that PowerShell writes.
func readDefinition(from io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxDefinitionBytes+1))
	if err == nil && len(text) > maxDefinitionBytes {
		err = client.Invalid("a definition is at most %d MiB", maxDefinitionBytes>>20)
	}
	return text, err
}

var wrongShape = regexp.MustCompile("cannot unmarshal !!\\w+( `.*?`)? into [^;]+")

// expectedShape says what yaml's message says, without Go's types.
func expectedShape(message string) string {
	switch goType := message[strings.LastIndex(message, " into "):]; {
	case goType == " into string":
		return "expected a plain value"
	case strings.HasPrefix(goType, " into []"):
		return "expected a list"
	}
	return "expected keys with values, as in {key: value}"
}

// decodeYAML takes one document, with no key that it does not know.
func decodeYAML[T any](text []byte) (decoded T, err error) {
	if err := loads.DecodeYAML(string(text), &decoded); err != nil {
		return decoded, client.Invalid("%s", wrongShape.ReplaceAllStringFunc(err.Error(), expectedShape))
	}
	if bytes.Contains(text, []byte("\n---")) && hasSecondDocument(text) {
		return decoded, client.Invalid("the file must hold one YAML document")
	}
	return decoded, nil
}

func hasSecondDocument(text []byte) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	return decoder.Decode(new(yaml.Node)) == nil && !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF)
}

// oneOrMany is a YAML list that needs no brackets when it has one item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalYAML(node *yaml.Node) error {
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

// problems collects what is wrong with a file, so that one attempt shows them all.
type problems struct {
	first []string
	count int
}

func (p *problems) add(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if slices.Contains(p.first, problem) {
		return
	}
	if p.count++; p.count <= maxProblems {
		p.first = append(p.first, problem)
	}
}

// check adds err, if there is one, as a problem at place.
func (p *problems) check(place string, err error) {
	if err != nil {
		p.add("%s: %v", place, err)
	}
}

func (p *problems) err() error {
	switch {
	case p.count == 0:
		return nil
	case p.count == 1:
		return client.Invalid("%s", p.first[0])
	case p.count > maxProblems:
		return client.Invalid("%d problems, of which the first are:\n  %s", p.count, strings.Join(p.first, "\n  "))
	}
	return client.Invalid("%d problems:\n  %s", p.count, strings.Join(p.first, "\n  "))
}

var sqlName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// checkName accepts what can name a table or a column as it is.
func checkName(name string) error {
	switch {
	case !sqlName.MatchString(name):
		return fmt.Errorf("%q is not a name: use lower-case letters, digits and _, starting with a letter", name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%q has %d characters, and Postgres allows a name %d", name, len(name), maxNameBytes)
	}
	return nil
}

var (
	// periodColumns open every delivered table.
	periodColumns = []string{"period", "period_start", "period_end"}
	systemColumns = []string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}
)

func checkColumnName(name string, alsoTaken ...string) error {
	if slices.Contains(slices.Concat(periodColumns, systemColumns, alsoTaken), name) {
		return fmt.Errorf("the name %q is reserved", name)
	}
	return checkName(name)
}
