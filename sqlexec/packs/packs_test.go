package packs_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/datacall/datacall/sqlexec/packs"
)

const (
	packFile = `name: pet
version: 1.0.0
requires: {core: "^1.0"}
tables:
  - table: pet_policy
    columns: [&shared {owner: text, booked: date}, {premium: numeric}]
    withheld: [owner]
    subject: [owner]
    period: booked
    edits: [{id: vet, severity: warn, wording: No vet, needs: {table: vet, match: [owner]}}]
  - {table: pet_claim, columns: *shared}
`
	rulesFile = `- id: fee
  signature: fee(premium numeric(9, 2),   codes text[]) returns numeric
  sql: premium / 10
  wording: A tenth.
  examples: [{description: Of 50, sql: "fee(50, NULL)", want: "5"}]
`
)

func read(changes ...string) (*packs.Pack, error) {
	change := strings.NewReplacer(changes...).Replace
	return packs.Read(fstest.MapFS{"pack.yaml": {Data: []byte(change(packFile))}, "rules.yaml": {Data: []byte(change(rulesFile))}})
}

func TestColumnsKeepTheirOrderAndRulesGetTheirNames(t *testing.T) {
	pack, err := read()
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(pack.Tables[0].Columns, pack.Tables[1].Columns, " ", pack.Rules[0].Head(), " ", pack.Tables[0].Edits[0].Pack)
	const want = "[{owner text} {booked date} {premium numeric}] [{owner text} {booked date}] fee(premium numeric(9, 2), codes text[]) pet"
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, change := range map[string][]string{
		"comes with datacall":         {"name: pet", "name: auto"},
		"three numbers":               {"1.0.0", "1.0"},
		`a range such as`:             {`"^1.0"`, `">1"`},
		`unknown key "hidden"`:        {"withheld", "hidden"},
		`withheld names "onwer"`:      {"withheld: [owner]", "withheld: [onwer]"},
		`names "holder"`:              {"subject: [owner]", "subject: [holder]"},
		`has the type "float"`:        {"premium: numeric", "premium: float"},
		"column owner is there twice": {"premium: numeric", "owner: text"},
		"make id the key":             {"premium: numeric", "id: text"},
		"pet_policy is there twice":   {"pet_claim", "pet_policy"},
		`period is "owner"`:           {"period: booked", "period: owner"},
		"only one of check":           {"needs:", "check: 'true', needs:"},
		"as many columns in `to`":     {"match: [owner]", "match: [owner], to: [a, b]"},
		"fee needs a signature":       {"returns numeric", "returns numeric; DROP TABLE x"},
		"needs worked examples":       {`sql: "fee(50, NULL)",`, ""},
		"holds a NUL":                 {"A tenth.", `"A\0"`},
	} {
		if _, err := read(change...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAResultUsesThePacksOfItsTablesAndRulesAndWhatTheyRequire(t *testing.T) {
	var installed packs.Installed
	for _, pack := range packs.Shipped() {
		installed = append(installed, pack.Summary())
	}
	for want, got := range map[string]map[string]string{
		"map[]":                            installed.Used(nil, []string{"agent"}, []string{"sum"}),
		"map[core:1.0.0]":                  installed.Used(nil, nil, []string{"datediff"}),
		"map[core:1.0.0 market:1.0.0]":     installed.Used(nil, []string{"claim"}, nil),
		"map[core:1.0.0 homeowners:1.0.0]": installed.Used([]string{"homeowners"}, nil, nil),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
