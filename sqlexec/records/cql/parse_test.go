package cql_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/records/cql"
)

var (
	escapeValue = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `^`, `\^`, `"`, `\"`, `\`, `\\`)
	escapeMask  = strings.NewReplacer(`\%`, `%`, `\_`, `_`, `\\`, `\\`, `%`, `*`, `_`, `?`, `*`, `\*`, `?`, `\?`, `^`, `\^`, `"`, `\"`)
	escapeIndex = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
)

// spell writes a query back, with every name and term in quotes.
func spell(query *cql.Query) string {
	text := spellNode(query.Where, "%s")
	if len(query.Sort) > 0 {
		text += " sortBy"
	}
	for _, key := range query.Sort {
		text += ` "` + escapeIndex.Replace(key.Index) + `"`
		if key.Descending {
			text += "/descending"
		}
	}
	return text
}

func spellNode(node cql.Node, chainFormat string) string {
	switch node := node.(type) {
	case cql.Comparison:
		escape := escapeValue
		if node.Term.Masked {
			escape = escapeMask
		}
		return `"` + escapeIndex.Replace(node.Index) + `"` + node.Relation + `"` + escape.Replace(node.Term.Text) + `"`
	case cql.Chain:
		text := spellNode(node.First, "(%s)")
		for _, link := range node.Links {
			text += " " + string(link.Boolean) + " " + spellNode(link.Clause, "(%s)")
		}
		return fmt.Sprintf(chainFormat, text)
	}
	return "cql.allRecords=1"
}

var understood = map[string]string{
	`a==1 OR b>=2 And c<>x`:           `"a"="1" or "b">="2" and "c"<>"x"`,
	`((a<1)) not (b<=2 or c>3)`:       `"a"<"1" not ("b"<="2" or "c">"3")`,
	`not = or and sortby=AND`:         `"not"="or" and "sortby"="AND"`,
	`"Tax \"No\"" = "a \"b\" \\ (c)"`: `"Tax \"No\""="a \"b\" \\ (c)"`,
	`n=O'B*_?%\*`:                     `"n"="O'B*_?%\*"`,
	`n=""`:                            `"n"=""`,
	`CQL.ALLRECORDS = 1 sortby a/sort.descending b/ascending c`: `cql.allRecords=1 sortBy "a"/descending "b" "c"`,
}

var refused = map[string]string{
	` `:                        "it is empty",
	`fish`:                     "character 5: expected one of",
	`a any fish`:               "expected one of",
	`a != 1`:                   "expected one of",
	`a = 1 b = 2`:              "character 7: expected and, or",
	`a = 1 and`:                "expected a column, and found the end",
	`a = 1 "and" b = 2`:        "expected and, or",
	`a = 1 prox b = 2`:         "expected and, or",
	`a = 1 and/rel.x b = 2`:    "expected a column",
	`a = 1 and not b = 2`:      "not joins two clauses",
	`a =/ignoreCase x`:         "no modifiers",
	`(a = 1`:                   "closing parenthesis",
	`a = 1)`:                   "expected and, or",
	`a = "x\"`:                 "not closed",
	`a <> 'ND'`:                "use double quotes",
	`a = "c:\dir"`:             "a backslash goes only",
	`a = x\`:                   "ends in a backslash",
	`a = ^x`:                   "no anchor",
	`a < x*`:                   "a mask or an empty term",
	`a = 1/2/2020`:             "quote a term",
	`cql.allRecords=0`:         "write cql.allRecords=1",
	`> dc = "uri" a = 1`:       "expected a column",
	`a = 1 sortBy`:             "a column to sort by",
	`a = 1 sortBy a/sort.junk`: "sort.ascending or",
	"a = \x00":                 "no NUL",
}

func TestParse(t *testing.T) {
	for query, want := range understood {
		if parsed, err := cql.Parse(query); err != nil {
			t.Errorf("%s: %v", query, err)
		} else if got := spell(parsed); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	wantRefused := func(query, want string) {
		if _, err := cql.Parse(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", query, err, want)
		}
	}
	for query, want := range refused {
		wantRefused(query, want)
	}
	wantRefused(strings.Repeat("(", 1e5), "deep")
	wantRefused(strings.Repeat("a=1 or ", cql.MaxClauses)+"a=1", "clauses")
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{understood, refused} {
		for query := range seeds {
			f.Add(query)
		}
	}
	f.Fuzz(func(t *testing.T, query string) {
		parsed, err := cql.Parse(query)
		if err != nil {
			if syntax, ok := errors.AsType[*cql.SyntaxError](err); !ok || syntax.Position < 1 || syntax.Position > len(query)+1 {
				t.Fatalf("%q: the error %v has no place in the query", query, err)
			}
			return
		}
		if again, err := cql.Parse(spell(parsed)); err != nil || !reflect.DeepEqual(parsed, again) {
			t.Fatalf("%q was read as %s, which gives %+v, %v", query, spell(parsed), again, err)
		}
		if _, err := cql.Parse(query + " )"); err == nil {
			t.Fatalf("%q was accepted with text left over", query)
		}
	})
}
