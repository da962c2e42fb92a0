package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

type document struct {
	Name  string
	Items []string
	Codes map[string]string
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "{kept [] map[]}",
		"# nothing\n---\n":           "{kept [] map[]}",
		"name: &n 007\nitems: [*n]":  "{007 [007] map[]}",
		"codes: {<<: {a: b}, c: d} ": "{kept [] map[a:b c:d]}",
	} {
		decoded := document{Name: "kept"}
		if err := yamlfile.Decode(text, &decoded); err != nil || fmt.Sprint(decoded) != want {
			t.Errorf("%q gave %v, %v", text, decoded, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, text := range map[string]string{
		`line 2: unknown key "nick"`:           "items: []\nnick: a",
		"line 2 is indented with a tab":        "codes:\n\ta: b",
		"line 1 has a no-break space":          "name:\u00a0a\nitems: []",
		"; and 80 more":                        numbered("k%d: %d\n", 100),
		"one YAML document":                    "name: a\n---\nname: b",
		`key "name" already defined at line 1`: strings.Repeat("name: a\n", 20_000),
		"more than 50000 keys":                 numbered("k%d: %d\n", 50_001),
		"more than 1,000,000 entries":          "items: [" + strings.Repeat("a,", 1_000_000) + "]",
		"nested more than 100 deep":            "items: &self [*self]",
		"aliases written out":                  "a0: &a0 x\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d]\n", 30),
		"more than 2,000,000 values or 16 MiB": "items: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 20) + "]",
	} {
		if err := yamlfile.Decode(text, new(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

type (
	label  string
	labels []label
	layout struct {
		Title  label
		Labels labels
		Start  *int
		Share  float64
		Skip   bool
		Wait   time.Duration
		Parts  map[string]struct{ Length uint16 }
		Next   *layout
		Free   any
	}
)

func TestWrongValuesAreExplainedInPlainWords(t *testing.T) {
	for text, want := range map[string]string{
		"title: [a]":                 "line 1: expected a plain value (text), not a list",
		"\nlabels: a":                `line 2: expected a list, not "a"`,
		"labels: [{a: b}]":           "line 1: expected a plain value (text), not a mapping",
		"start: seventeenth":         `line 1: expected a whole number, not "sevente..."`,
		"start: \"a; b\\n\"":         `line 1: expected a whole number, not "a; b\n"`,
		"start: '17'":                `line 1: expected a whole number, not "17" in quotes`,
		"share: 5%":                  `line 1: expected a number, not "5%"`,
		"skip: maybe":                `line 1: expected true or false, not "maybe"`,
		"wait: 5":                    `line 1: expected a duration such as 90s, 10m or 72h, not "5"`,
		"parts: [a]":                 "line 1: expected keys with values (a mapping), not a list",
		"parts: {a: 3}":              `line 1: expected keys with values (a mapping), not "3"`,
		"parts: {a: {length: -1}}":   `line 1: expected a whole number from 0 to 65535, not "-1"`,
		"parts: {a: {full size: 1}}": `line 1: unknown key "full size"`,
		"next: a\nskip: []":          `line 1: expected keys with values (a mapping), not "a"; line 2: expected true or false, not a list`,
		"- a":                        "line 1: expected keys with values (a mapping), not a list",
		"next:\n  start: 017":        "line 2: YAML reads 017 as an octal number: leave out the leading zeros",
		"share: 010":                 "line 1: YAML reads 010 as an octal number: leave out the leading zeros",
		"start: 2.5":                 `line 1: expected a whole number, not "2.5"`,
	} {
		err := yamlfile.Decode(text, new(layout))
		if fmt.Sprint(err) != want {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestNumbersThatKeepTheirValueAreTaken(t *testing.T) {
	var got layout
	err := yamlfile.Decode("{title: 017, labels: [2.5], start: 007, share: 2.5, parts: {a: {length: 1e3}, b: {length: 018}}}", &got)
	if err != nil {
		t.Fatal(err)
	}
	values := fmt.Sprintf("%s %s %d %v %v", got.Title, got.Labels, *got.Start, got.Share, got.Parts)
	if values != "017 [2.5] 7 2.5 map[a:{1000} b:{18}]" {
		t.Error(values)
	}
}

func TestReadText(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffé":                    "é <nil>",
		"\xff\xfe\xe9\x00":           "é <nil>",
		"caf\xe9":                    "neither UTF-8",
		"a\x00":                      "holds a NUL",
		strings.Repeat("x", 1<<20+1): "larger than 1 MiB",
	} {
		text, err := yamlfile.ReadText(strings.NewReader(file), 1<<20)
		if got := fmt.Sprint(text, " ", err); !strings.Contains(got, want) {
			t.Errorf("%.20q gave %.80q, want %q", file, got, want)
		}
	}
}
