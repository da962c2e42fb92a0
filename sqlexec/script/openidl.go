package script

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// unusedScript fills a script that openIDL's format demands and Postgres does not need.
const unusedScript = "NOT_USED_FOR_POSTGRES"

// openIDLDocument is any level of openIDL's JSON: its scripts, or a wrapper around them.
type openIDLDocument struct {
	Map               openIDLScript    `json:"map"`
	Reduce            openIDLScript    `json:"reduce"`
	Clean             openIDLScript    `json:"clean"`
	Cleanup           openIDLScript    `json:"cleanup"`
	ViewDefinition    *openIDLDocument `json:"viewDefinition"`
	ExtractionPattern *openIDLDocument `json:"extractionPattern"`
}

func (d *openIDLDocument) pattern() *messages.Pattern {
	if d == nil {
		return nil
	}
	p := &messages.Pattern{Setup: d.Map.sql(), Extract: d.Reduce.sql(), Teardown: cmp.Or(d.Clean.sql(), d.Cleanup.sql())}
	if p.Extract == "" {
		p.Setup, p.Extract = "", p.Setup
	}
	if p.Extract == "" {
		return cmp.Or(d.ViewDefinition.pattern(), d.ExtractionPattern.pattern())
	}
	return p
}

type openIDLScript string

// sql decodes the script if it is base64 of text. Real SQL is never mistaken for that: it has spaces or
// punctuation, or it decodes to bytes that are not text.
func (s openIDLScript) sql() string {
	sql := string(s)
	encoded := strings.TrimRight(strings.TrimSpace(sql), "=")
	if decoded, err := base64.RawStdEncoding.DecodeString(encoded); err == nil {
		if text, err := yamlfile.Text(decoded); err == nil {
			sql = text
		}
	}
	if trimmed := strings.TrimSpace(sql); trimmed == "" || trimmed == unusedScript {
		return ""
	}
	return sql
}

// parseJSON reads openIDL's forms, and ours as a call carries it.
func parseJSON(text []byte) (*messages.Pattern, error) {
	var document struct {
		openIDLDocument
		Extract json.RawMessage `json:"extract"`
	}
	if err := json.Unmarshal(text, &document); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a pattern in JSON: %w", err)
	}
	if p := document.pattern(); p != nil {
		return p, nil
	}
	if document.Extract == nil {
		return nil, errors.New(
			"found no map or reduce script: not at the top, nor under viewDefinition or extractionPattern.viewDefinition",
		)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	p := new(messages.Pattern)
	return p, decoder.Decode(p)
}
