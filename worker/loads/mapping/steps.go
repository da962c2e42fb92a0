package mapping

import (
	"bytes"
	"cmp"
	"unicode"
)

// step changes a field's text. A final value needs no parsing.
type step func(text []byte) (changed []byte, final bool, err error)

var cleaners = map[string]func([]byte) []byte{
	"trim":    bytes.TrimSpace,
	"upper":   bytes.ToUpper,
	"lower":   bytes.ToLower,
	"squeeze": func(text []byte) []byte { return bytes.Join(bytes.Fields(text), []byte(" ")) },
	"digits":  keeping(unicode.IsDigit),
	"plain":   keeping(func(r rune) bool { return !unicode.IsPunct(r) }),
}

func keeping(wanted func(rune) bool) func([]byte) []byte {
	return func(text []byte) []byte {
		return bytes.Map(func(r rune) rune {
			if wanted(r) {
				return r
			}
			return -1
		}, text)
	}
}

func orNull(text []byte) []byte {
	if len(text) == 0 {
		return nil
	}
	return text
}

func (c *compiler) defineSteps(v *variable, field Field) (err error) {
	nulls := field.Or(c.Values).Nulls
	if len(nulls) > 0 && v.columns != nil &&
		(field.Part != "" || field.Clean != nil || field.Translate != nil || field.TranslateBy != nil) {
		v.steps = append(v.steps, blanking(nulls))
	}
	if field.Part != "" {
		if field.Part != "last" && field.Part != "first" && field.Part != "middle" {
			return at(v.name, "part", wrong("part is %q: use last, first or middle", field.Part))
		}
		v.steps = append(v.steps, namePart(field.Part))
	}
	for _, name := range field.Clean {
		clean := cleaners[name]
		if clean == nil {
			return at(v.name, "clean", wrong("clean has %q: use any of %v", name, sortedKeys(cleaners)))
		}
		v.steps = append(v.steps, func(text []byte) ([]byte, bool, error) { return orNull(clean(text)), false, nil })
	}
	if err := c.defineTranslation(v, field); err != nil {
		return err
	}
	if len(v.steps) > 0 && (v.sql != "" || field.Value != nil) {
		return at(v.name, "sql", wrong("part, clean and translate go with a value from the source"))
	}
	if text := cmp.Or(field.Value, field.Default); text != nil {
		v.fallback, err = v.constant(*text)
	}
	if field.Value != nil {
		return at(v.name, "value", err)
	}
	return at(v.name, "default", err)
}

// blanking finds the spellings of null before another step changes them.
func blanking(nulls []string) step {
	return func(text []byte) ([]byte, bool, error) {
		for _, spelling := range nulls {
			if string(text) == spelling {
				return nil, true, nil
			}
		}
		return text, false, nil
	}
}

// namePart splits LAST,FIRST MIDDLE. Without the comma, or with a second, it would have to guess.
func namePart(part string) step {
	return func(text []byte) ([]byte, bool, error) {
		last, given, found := bytes.Cut(text, []byte(","))
		if !found && !isBlank(text) || bytes.Contains(given, []byte(",")) {
			return nil, false, fault("is not a name of the form LAST,FIRST MIDDLE")
		}
		first, middle, _ := bytes.Cut(bytes.TrimSpace(given), []byte(" "))
		switch part {
		case "first":
			last = first
		case "middle":
			last = middle
		}
		return orNull(bytes.TrimSpace(last)), false, nil
	}
}

func (c *compiler) defineTranslation(v *variable, field Field) (err error) {
	pairs, setting := field.Translate, "translate"
	if by := field.TranslateBy; by != nil {
		setting = "translate_by"
		if pairs != nil {
			return at(v.name, setting, wrong("give only one of translate and translate_by"))
		}
		pairs, err = c.readPairs(c.ctx, by.Table, by.From, by.To)
		if err != nil {
			return at(v.name, setting, err)
		}
	}
	unlisted := cmp.Or(field.Unlisted, "reject")
	if unlisted != "reject" && unlisted != "keep" && unlisted != "blank" {
		return at(v.name, "unlisted", wrong("unlisted is %q: use reject, keep or blank", unlisted))
	} else if pairs == nil {
		return nil
	}
	meanings := make(map[string][]byte, len(pairs))
	for code, meaning := range pairs {
		meanings[code], err = v.constant(meaning)
		if err != nil {
			return at(v.name, setting, err)
		}
	}
	v.steps = append(v.steps, func(text []byte) ([]byte, bool, error) {
		meaning, listed := meanings[string(text)]
		switch {
		case listed || unlisted == "blank" || len(text) == 0:
			return meaning, true, nil
		case unlisted == "keep":
			return text, false, nil
		}
		return nil, false, fault("is not a code that has a translation")
	})
	return nil
}
