package script

import (
	"strings"
	"testing"
)

func TestSpansShowWhatRunsAsCode(t *testing.T) {
	for sql, want := range map[string]string{
		`select E'\'', vin -- '`:          `keyword(select) string(E'\''), vin comment(-- ')`,
		"-- note\r, vin":                  "comment(-- note)\r, vin",
		`/* a /* b */ c */ 1.5, :'from'`:  `comment(/* a /* b */ c */) number(1.5), parameter(:'from')`,
		`$$ -- $$, vin`:                   `string($$) comment(-- )string($$), vin`,
		`DO $a$ begin $b$ end $b$ $a$`:    `keyword(DO) string($a$) keyword(begin) string($b$ end $b$) string($a$)`,
		`"select" $unclosed$ select, vin`: `"select" string($unclosed$ select, vin)`,
	} {
		var got, whole strings.Builder
		for kind, span := range Spans(sql) {
			whole.WriteString(span)
			if kind != PlainSpan {
				span = string(kind) + "(" + span + ")"
			}
			got.WriteString(span)
		}
		if got.String() != want || whole.String() != sql {
			t.Errorf("%q is cut into %q, want %q", sql, &got, want)
		}
	}
}
