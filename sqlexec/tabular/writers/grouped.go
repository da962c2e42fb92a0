package writers

import (
	"regexp"
	"strings"
)

var plainNumber = regexp.MustCompile(`^([-+]?)([1-9]\d{3,})(\.\d+)?$`)

// Grouped puts thousands separators in a plain decimal number, and keeps every digit. Any other text stays as it is.
func Grouped(text string) string {
	parts := plainNumber.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	var whole strings.Builder
	for i, digit := range parts[2] {
		if i > 0 && (len(parts[2])-i)%3 == 0 {
			whole.WriteByte(',')
		}
		whole.WriteRune(digit)
	}
	return parts[1] + whole.String() + parts[3]
}
