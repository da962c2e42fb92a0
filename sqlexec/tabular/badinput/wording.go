package badinput

import (
	"fmt"
	"slices"
	"strings"
)

func Counted(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Listed quotes the first few names.
func Listed(names []string) string {
	const most = 8
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.63q", names[i])
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// CheckChoice accepts one of choices, or nothing.
func CheckChoice[T ~string](setting string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %q: use one of %v", setting, value, choices)
}
