package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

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
