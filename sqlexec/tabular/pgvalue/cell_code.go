package pgvalue

import (
	"regexp"
	"strconv"
	"strings"
)

// A codeFormat shows a whole number as a code with leading zeros, as Excel's formats for ZIP codes do:
// 00000, 00000\-0000 and [<=99999]00000;00000\-0000. The first section whose condition holds applies.
type codeFormat []codeSection

type codeSection struct {
	// comparison is empty where there is no condition.
	comparison string
	limit      float64
	// template has a 0 for each digit. It is empty for a section that shows no code.
	template string
}

var (
	formatToken     = regexp.MustCompile(`(?s)"[^"]*"|[\\_*].|\[[^\]]*\]|.`)
	formatCondition = regexp.MustCompile(`^\[([<>=]+)(-?[\d.]+)\]$`)
	// notInCode would make an amount of a code, or be taken for one of its digits.
	notInCode = regexp.MustCompile(`[\d.,%\p{Sc}]`)
)

// parseCodeFormat returns nil for a format that shows no code.
func parseCodeFormat(format string) codeFormat {
	const maxFormatLength = 255
	if len(format) > maxFormatLength {
		return nil
	}
	var sections codeFormat
	var section codeSection
	isCode, anyCode := true, false
	for _, token := range append(formatToken.FindAllString(format, -1), ";") {
		switch token[0] {
		case ';':
			if !isCode || strings.Count(section.template, "0") < 2 {
				section.template = ""
			}
			anyCode = anyCode || section.template != ""
			sections = append(sections, section)
			section, isCode = codeSection{}, true
		case '[':
			if condition := formatCondition.FindStringSubmatch(token); condition != nil {
				section.comparison = condition[1]
				section.limit, _ = strconv.ParseFloat(condition[2], 64)
			}
		case '_', '*':
		case '"', '\\':
			literal := strings.TrimSuffix(token[1:], `"`)
			section.template += literal
			isCode = isCode && !notInCode.MatchString(literal)
		case '0', '-', ' ', '(', ')', ':':
			section.template += token
		default:
			isCode = false
		}
	}
	if !anyCode {
		return nil
	}
	return sections
}

func (s codeSection) holdsFor(value float64) bool {
	return s.comparison == "" ||
		value < s.limit && strings.Contains(s.comparison, "<") ||
		value > s.limit && strings.Contains(s.comparison, ">") ||
		value == s.limit && strings.Contains(s.comparison, "=")
}

// templateFor is empty if the format does not show this number as a code.
func (f codeFormat) templateFor(value float64) string {
	for _, section := range f {
		if section.holdsFor(value) {
			return section.template
		}
	}
	return ""
}

// appendCode fills a template from the right. Digits that it has no places for go before its first.
func appendCode(dst []byte, template string, digits []byte) []byte {
	places := strings.Count(template, "0")
	for _, c := range []byte(template) {
		if c != '0' {
			dst = append(dst, c)
			continue
		}
		places--
		if len(digits) <= places {
			dst = append(dst, '0')
			continue
		}
		taken := len(digits) - places
		dst, digits = append(dst, digits[:taken]...), digits[taken:]
	}
	return dst
}
