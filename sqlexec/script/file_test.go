package script

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/datacall/datacall/messages"
)

const fixtures = "../../testdata/patterns"

func mustLoad(t *testing.T, name string) *messages.Pattern {
	t.Helper()
	p, err := Load(filepath.Join(fixtures, name))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func mustParse(t *testing.T, name, text string) *messages.Pattern {
	t.Helper()
	p, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestYAMLKeepsDefaultsAsWritten(t *testing.T) {
	p := mustLoad(t, "two-sets.yaml")
	want := map[string]messages.Param{
		"from":  {Type: messages.ParamDate, Description: "The first day of the window"},
		"state": {Type: messages.ParamText, Optional: true},
		"floor": {Type: messages.ParamNumeric, Default: new("0.10")},
	}
	if !reflect.DeepEqual(p.Params, want) || p.Name != "premium-and-losses" || p.Requires.HDS != "^1.0" || len(p.Results) != 2 {
		t.Errorf("got %+v", p)
	}
	dated := mustParse(t, "p.yml", "extract: select 1\nparams: {d: {type: date, default: 2020-01-02}}")
	if got := *dated.Params["d"].Default; got != "2020-01-02" || dated.Name != "p" {
		t.Errorf("default %q, name %q", got, dated.Name)
	}
}

func TestOpenIDLForms(t *testing.T) {
	plain := mustLoad(t, "openidl-plain.json")
	encoded := mustLoad(t, "openidl-base64.json")
	mapOnly := mustLoad(t, "openidl-map-only.json")
	encoded.Name = plain.Name
	if !reflect.DeepEqual(plain, encoded) || plain.Setup == "" || plain.Teardown == "" {
		t.Errorf("plain %+v\nbase64 %+v", plain, encoded)
	}
	if mapOnly.Setup != "" || mapOnly.Extract != plain.Setup+"\n"+plain.Extract {
		t.Errorf("map only: %+v", mapOnly)
	}
	for text, want := range map[string]string{
		`{"map": "select 1", "reduce": ""}`:                                "select 1",
		`{"map": "select 1", "reduce": null}`:                              "select 1",
		`{"map": "c2VsZWN0IDE", "reduce": "Tk9UX1VTRURfRk9SX1BPU1RHUkVT"}`: "select 1",
		`{"map": "select\n1"}`:                                             "select\n1",
		`{"extract": "select 1"}`:                                          "select 1",
	} {
		if got := mustParse(t, "p.json", text); got.Extract != want || got.Setup != "" {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestEncodingsAndLineEndingsKeepTheDigest(t *testing.T) {
	texts := map[string]string{"body.sql": "do $$\nbegin -- é\n  perform 1;\nend $$;\n/* a\nb */ select 1\n"}
	for _, name := range []string{"two-sets.yaml", "premium-by-state.sql", "openidl-plain.json"} {
		data, err := os.ReadFile(filepath.Join(fixtures, name))
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(data)
	}
	for name, text := range texts {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		for i, variant := range []string{crlf, "\uFEFF" + text, little, big} {
			if mustParse(t, name, variant).Digest() != mustParse(t, name, text).Digest() {
				t.Errorf("%s: variant %d has another digest", name, i)
			}
		}
	}
}

func TestLineEndingsInDataStay(t *testing.T) {
	const sql = "select 'a\r\nb', $$a\r\nb$$; do $$ begin perform 'a\r\nb'; end $$"
	if got := mustParse(t, "p.sql", sql).Extract; got != sql {
		t.Errorf("got %q", got)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"p.txt", "select 1", "ends in .sql"},
		{"p.sql", " \n", "no extract"},
		{"p.sql", "select 'caf\xe9'", "neither UTF-8"},
		{"p.sql", "\uFEFFselect 'caf\xe9'", "neither UTF-8"},
		{"p.sql", "s\x00e\x00l\x00", "neither UTF-8"},
		{"p.sql", "\xff\xfea\x00\x00\xd8b\x00", "neither UTF-8"},
		{"p.sql", "select '" + strings.Repeat("x", maxPatternBytes) + "'", "has room for"},
		{"p.sql", strings.Repeat(" ", maxFileBytes+1), "larger than 4 MiB"},
		{"p.json", "{\n\"map\": \"x\",\n}", "line 3: invalid character"},
		{"p.yaml", "", "no extract"},
		{"p.yaml", "extract: select 1\nextrakt: x", "extrakt"},
		{"p.yaml", "extract: select 1\nextract: select 2", "already defined"},
		{"p.yaml", "extract: select 1\n---\nextract: select 2", "one YAML document"},
		{"p.yaml", `extract: "select \0"`, "NUL"},
		{"p.yaml", "extract: select 1\nparams: {a: {type: text, fallback: x}}", "fallback"},
		{"p.yaml", "extract: select 1\nparams: {a: {type: money}}", `type "money"`},
		{"p.yaml", "extract: select 1\nparams: {a-b: {type: text}}", "needs a name"},
		{"p.yaml", "extract: select 1\nparams: {a: {type: date, default: today}}", "not a valid date"},
		{"p.yaml", "extract: select 1\nparams: {a: {type: text, default: [x]}}", "single value"},
		{"p.yaml", "extract: select 1\nrequires: {hds: newest}", "version range"},
		{"p.json", `{"map": `, "not a pattern in JSON"},
		{"p.json", `{"viewDefinition": {}}`, "no map or reduce"},
		{"p.json", `{"extract": "select 1", "stup": ""}`, "stup"},
	} {
		if _, err := Parse(c.name, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("extract: select :'a'\nparams: {a: {type: date, default: null}}")
	f.Add(`{"viewDefinition": {"map": "c2VsZWN0IDE=", "reduce": "select 2"}}`)
	f.Add("do $a$ x\r\n$b$@org$b$ $a$; drop table t_@org; do 'table base.t'")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"p.sql", "p.yaml", "p.json"} {
			p, err := Parse(name, []byte(text))
			if err != nil {
				continue
			}
			p, _ = WithSamples(p, nil)
			statements, _ := Compile(p, nil, site)
			for _, s := range statements {
				s.Sources()
				s.Functions()
				s = s.Redirect("base", map[string]bool{"t": true})
				if strings.Count(s.SQL, "\n") != strings.Count(s.Text, "\n") {
					t.Errorf("%q became %q, with other lines", s.Text, s.SQL)
				}
			}
		}
	})
}
