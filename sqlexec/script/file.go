package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

const (
	// maxPatternBytes bounds a pattern as JSON. It leaves room for the rest of a
	// call in a 1 MiB message.
	maxPatternBytes = 896 << 10
	// maxFileBytes allows for base64 inside UTF-16.
	maxFileBytes = 4 << 20
)

// Load reads a pattern file. See [Parse].
func Load(path string) (*messages.Pattern, error) {
	data, err := yamlfile.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a pattern in the form that filename's extension names: .sql, .yaml,
// .yml or .json. It leaves the statements to [Compile], so a node can publish a
// pattern that a carrier will refuse.
func Parse(filename string, data []byte) (*messages.Pattern, error) {
	p, err := parse(filename, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	return p, nil
}

func parse(filename string, data []byte) (*messages.Pattern, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxFileBytes>>20)
	}
	text, err := yamlfile.Text(data)
	if err != nil {
		return nil, err
	}
	var p *messages.Pattern
	extension := filepath.Ext(filename)
	switch strings.ToLower(extension) {
	case ".sql":
		p = &messages.Pattern{Extract: text}
	case ".yaml", ".yml":
		p, err = parseYAML(text)
	case ".json":
		p, err = parseJSON([]byte(text))
	default:
		err = errors.New("a pattern file's name ends in .sql, .yaml, .yml or .json")
	}
	if err != nil {
		return nil, err
	}
	if p.Name == "" {
		p.Name = strings.TrimSuffix(filepath.Base(filename), extension)
	}
	p.Setup = unixLines(p.Setup)
	p.Extract = unixLines(p.Extract)
	p.Teardown = unixLines(p.Teardown)
	for i := range p.Results {
		p.Results[i].Explain = unixLines(p.Results[i].Explain)
	}
	return p, checkFile(p)
}

func checkFile(p *messages.Pattern) error {
	if err := validate(p); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		if err := checkDeclaration(name, p.Params[name]); err != nil {
			return err
		}
	}
	if err := checkValuation(p); err != nil {
		return err
	}
	encoded, err := json.Marshal(p)
	if len(encoded) > maxPatternBytes {
		return fmt.Errorf("the pattern is %d KiB as JSON, and a call has room for %d KiB", len(encoded)>>10, maxPatternBytes>>10)
	}
	return err
}
