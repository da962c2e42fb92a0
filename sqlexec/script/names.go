package script

import (
	"regexp"
	"strings"
)

// Site holds the names that stand for openIDL's @org placeholders.
type Site struct {
	Org           string
	BaseSchema    string
	PatternSchema string
}

const (
	orgMark = "@org"
	// maxBodyDepth keeps the time linear however deeply dollar quotes nest.
	// Deeper bodies are treated as literals.
	maxBodyDepth = 4
)

var (
	schemaPlaceholder = regexp.MustCompile(`(?i)"openidl_(base|ep)_(@org|\w+)"|\bopenidl_(base|ep)_(@org|\w+)\b`)
	plainName         = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	// orgInLiteral matches a whole literal, also one nested in another, or the end
	// of a name such as tmp_@org. A following dot makes it an address.
	orgInLiteral = regexp.MustCompile(`'@org'|_@org(?:[^\w.]|$)`)
)

// localize replaces the @org placeholders. It adds and removes no line.
func (s Site) localize(sql string) string {
	sql = schemaPlaceholder.ReplaceAllStringFunc(sql, func(placeholder string) string {
		parts := strings.SplitN(strings.ToLower(strings.Trim(placeholder, `"`)), "_", 3)
		kind, whose := parts[1], parts[2]
		// openIDL also writes a pattern out for one carrier, with its id in place of the placeholder.
		if whose != orgMark && !strings.EqualFold(whose, s.orgInName()) {
			return placeholder
		}
		schema := s.PatternSchema
		if kind == "base" {
			schema = s.BaseSchema
		}
		if placeholder[0] != '"' && plainName.MatchString(schema) {
			return schema
		}
		return `"` + strings.ReplaceAll(schema, `"`, `""`) + `"`
	})
	return s.nameOrg(sql, 0)
}

// orgInName is the carrier's id as part of a name, in which a hyphen would be a minus sign.
func (s Site) orgInName() string { return strings.ReplaceAll(s.Org, "-", "_") }

func (s Site) nameOrg(sql string, depth int) string {
	if !strings.Contains(sql, orgMark) {
		return sql
	}
	suffix := s.orgInName()
	var out strings.Builder
	done := 0
	for t := range tokens(sql) {
		switch {
		case t.start < done:
			continue
		case t.kind == word && endsWithOrg(t.text, sql[t.end():], depth > 0):
			out.WriteString(t.text + suffix)
			done = t.end() + len(orgMark)
		case t.kind == quotedName && strings.HasSuffix(t.text, orgMark+`"`):
			out.WriteString(strings.TrimSuffix(t.text, orgMark+`"`) + suffix + `"`)
		case t.kind == body && depth < maxBodyDepth:
			out.WriteString(s.nameOrgInBody(t, depth))
		case t.kind == body, t.kind == literal:
			out.WriteString(orgInLiteral.ReplaceAllStringFunc(t.text, func(match string) string {
				if match[0] == '_' {
					return strings.Replace(match, orgMark, suffix, 1)
				}
				return "'" + s.Org + "'"
			}))
		default:
			out.WriteString(t.text)
		}
	}
	return out.String()
}

func (s Site) nameOrgInBody(t token, depth int) string {
	switch delimiter, content := t.inside(); {
	case delimiter == "":
		return t.text
	case content == orgMark:
		return delimiter + s.Org + delimiter
	default:
		return delimiter + s.nameOrg(content, depth+1) + delimiter
	}
}

// endsWithOrg reports whether rest continues name with the placeholder and no
// more. A body may be prose rather than code, so ann@org.example stays there.
func endsWithOrg(name, rest string, inBody bool) bool {
	rest, marked := strings.CutPrefix(rest, orgMark)
	if !marked || rest == "" {
		return marked
	}
	address := inBody && rest[0] == '.' && !strings.HasSuffix(name, "_")
	return !address && !continuesName(rest[0])
}
