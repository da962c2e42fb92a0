package bulk

import (
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/changes"
)

var (
	// amountTypes hold amounts. An integer is as often a code, so only a change to one counts.
	amountTypes = []string{"numeric", "real", "double precision"}
	numberTypes = append([]string{"smallint", "integer", "bigint"}, amountTypes...)
)

// size is an expression for the largest amount by which a row's change moves one of its numbers.
func (s sample) size(t *target) string {
	types := amountTypes
	if s.action == "update" {
		types = numberTypes
	}
	sizes := []string{"0::numeric"}
	for _, column := range t.Table.Columns {
		baseType, _, _ := strings.Cut(column.BaseType, "(")
		isNumber := slices.Contains(types, baseType) && !strings.HasSuffix(column.BaseType, "[]")
		if isNumber && slices.Contains(s.columns, column.Name) && !slices.Contains(t.Key, column.Name) {
			before := "coalesce((" + s.before(column.Name) + ")::numeric, 0)"
			after := "coalesce((" + s.after(column.Name) + ")::numeric, 0)"
			sizes = append(sizes, "abs("+after+" - "+before+")")
		}
	}
	return "greatest(" + strings.Join(sizes, ", ") + ")"
}

// abridge cuts long values down to the part where they begin to differ.
func abridge(field *changes.FieldChange) {
	const leadIn = 40
	start := 0
	if field.Before != nil && field.After != nil {
		before, after := []rune(*field.Before), []rune(*field.After)
		same := 0
		for same < min(len(before), len(after)) && before[same] == after[same] {
			same++
		}
		if same > previewedCharacters-leadIn {
			start = same - leadIn
		}
	}
	field.Before, field.After = excerpt(field.Before, start), excerpt(field.After, start)
}

func excerpt(value *string, start int) *string {
	if value == nil {
		return nil
	}
	characters := []rune(*value)
	end := min(len(characters), start+previewedCharacters)
	text := string(characters[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(characters) {
		text += "…"
	}
	return &text
}
