package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
)

// Params returns the parameters that p declares. If it declares none, each
// :'name' in its SQL is a required text parameter.
func Params(p *messages.Pattern) map[string]messages.Param {
	if len(p.Params) > 0 {
		return p.Params
	}
	implied := map[string]messages.Param{}
	for _, source := range append(explainSources(p), source{sql: p.Setup}, source{sql: p.Extract}) {
		for t := range tokens(source.sql) {
			if t.kind == reference {
				implied[t.param()] = messages.Param{Type: messages.ParamText}
			}
		}
	}
	return implied
}

// CheckArguments returns a [*ParamError] for the first parameter, by name, that
// is unknown, missing or not of its type.
func CheckArguments(p *messages.Pattern, args messages.Arguments) error {
	if _, err := bind(Params(p), args); err != nil {
		return err
	}
	return checkValuation(p)
}

// WithSamples returns a copy of p that needs no more than args, and the names of
// the parameters that it gave a sample value. Text gets null, since a pattern may
// cast it to anything.
func WithSamples(p *messages.Pattern, args messages.Arguments) (*messages.Pattern, []string) {
	sampled := *p
	sampled.Params = maps.Clone(Params(p))
	var names []string
	for name, param := range sampled.Params {
		if _, given := args[name]; given || param.Default != nil || param.Optional {
			continue
		}
		param.Optional = param.Type == messages.ParamText
		if !param.Optional {
			param.Default = new(paramTypes[param.Type].sample)
		}
		sampled.Params[name], names = param, append(names, name)
	}
	slices.Sort(names)
	return &sampled, names
}

const null = "NULL"

// literals holds each parameter's value as SQL.
type literals map[string]string

func bind(params map[string]messages.Param, args messages.Arguments) (literals, error) {
	names := slices.Sorted(maps.Keys(params))
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if _, known := params[name]; !known {
			return nil, &ParamError{name, fmt.Sprintf("is unknown: the pattern takes %.500s", listOrNone(names))}
		}
	}
	bound := make(literals, len(params))
	for _, name := range names {
		param := params[name]
		if err := checkDeclaration(name, param); err != nil {
			return nil, err
		}
		switch value, given := args[name]; {
		case given:
			if err := checkValue(name, param.Type, value); err != nil {
				return nil, err
			}
			bound[name] = quote(param.Type, value)
		case param.Default != nil:
			bound[name] = quote(param.Type, *param.Default)
		case param.Optional:
			bound[name] = null
		default:
			return nil, &ParamError{name, fmt.Sprintf("is required (%s)", param.Type)}
		}
	}
	return bound, nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func checkDeclaration(name string, param messages.Param) error {
	if name == "" || !startsName(name[0]) || span(name, 0, continuesTag) < len(name) {
		return &ParamError{name, "needs a name of letters, digits and underscores that starts with no digit"}
	}
	if _, known := paramTypes[param.Type]; !known {
		return &ParamError{name, fmt.Sprintf("has the type %.30q: use one of %v", param.Type, slices.Sorted(maps.Keys(paramTypes)))}
	}
	if param.Default == nil {
		return nil
	}
	return checkValue(name, param.Type, *param.Default)
}

func checkValue(name string, kind messages.ParamType, value string) error {
	if spec := paramTypes[kind]; !spec.accepts(value) {
		return &ParamError{name, fmt.Sprintf("is %.64q, which is not a valid %s (such as %s)", value, kind, spec.sample)}
	}
	return nil
}

// quote writes a value as an escape string of ASCII letters, digits and Unicode
// escapes. It holds no quote, space or multibyte character, so it is one literal
// under any standard_conforming_strings and client_encoding.
func quote(kind messages.ParamType, value string) string {
	// A cast to timestamp drops an offset without applying it.
	if instant, zoned := parseTime(value, zonedLayouts); zoned && kind == messages.ParamTimestamp {
		value = instant.UTC().Format(time.RFC3339Nano)
	}
	quoted := []byte("E'")
	for _, r := range value {
		switch {
		case r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r))):
			quoted = append(quoted, byte(r))
		case r <= 0xFFFF:
			quoted = fmt.Appendf(quoted, `\u%04X`, r)
		default:
			quoted = fmt.Appendf(quoted, `\U%08X`, r)
		}
	}
	return string(append(quoted, '\''))
}
