package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/datacall/datacall/messages"
)

const (
	// MaxPatternBytes bounds a pattern as JSON. It leaves room for the rest of a
	// call in a 1 MiB message.
	MaxPatternBytes = 896 << 10
	// maxFileBytes allows for base64 inside UTF-16.
	maxFileBytes = 4 << 20
)

// Load reads a pattern file. See [Parse].
func Load(path string) (*messages.Pattern, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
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
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	var p *messages.Pattern
	extension := filepath.Ext(filename)
	switch strings.ToLower(extension) {
	case ".sql":
		p = &messages.Pattern{Extract: string(text)}
	case ".yaml", ".yml":
		p, err = parseYAML(text)
	case ".json":
		p, err = parseJSON(text)
	default:
		err = errors.New("a pattern file's name ends in .sql, .yaml, .yml or .json")
	}
	if err != nil {
		return nil, err
	}
	if p.Name == "" {
		p.Name = strings.TrimSuffix(filepath.Base(filename), extension)
	}
	p.Setup, p.Extract, p.Teardown = unixLines(p.Setup), unixLines(p.Extract), unixLines(p.Teardown)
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
	encoded, err := json.Marshal(p)
	if len(encoded) > MaxPatternBytes {
		return fmt.Errorf("the pattern is %d KiB as JSON, and a call has room for %d KiB", len(encoded)>>10, MaxPatternBytes>>10)
	}
	return err
}

// decodeText refuses bytes that are not text rather than replace them, which
// would change a literal unseen.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	replacement := []byte(string(utf8.RuneError))
	replaced := bytes.Contains(text, replacement) && !bytes.Contains(data, replacement)
	if err != nil || replaced || !isText(string(text)) {
		return nil, errors.New("the text holds a NUL, or is neither UTF-8 nor UTF-16 with a byte order mark")
	}
	return text, nil
}

// unixLines turns CRLF into LF, so that a checkout on Windows has the same
// digest. Quoted text is data and stays, but for the body of a routine.
func unixLines(sql string) string { return unixLinesWithin(sql, 0) }

func unixLinesWithin(sql string, depth int) string {
	if !strings.Contains(sql, "\r\n") {
		return sql
	}
	var out strings.Builder
	var previous token
	for t := range tokens(sql) {
		switch {
		case t.kind == blank:
			out.WriteString(strings.ReplaceAll(t.text, "\r\n", "\n"))
			continue
		case t.kind == body && depth < maxBodyDepth && previous.is("as", "do", "plpgsql"):
			if delimiter, content := t.inside(); delimiter != "" {
				t.text = delimiter + unixLinesWithin(content, depth+1) + delimiter
			}
		}
		out.WriteString(t.text)
		previous = t
	}
	return out.String()
}
