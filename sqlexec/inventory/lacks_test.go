package inventory

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
)

// storeOf has packs as they are when just installed.
func storeOf(installed []*packs.Pack) *messages.Store {
	store := &messages.Store{HDSVersion: "1.1.0"}
	for _, pack := range installed {
		var tables []messages.StoreTable
		for _, table := range pack.Tables {
			exposed := messages.StoreTable{Name: table.Name}
			for _, column := range table.Columns {
				if !slices.Contains(table.Withheld, column.Name) {
					exposed.Columns = append(exposed.Columns, messages.Column(column))
				}
			}
			tables = append(tables, exposed)
		}
		store.Packs = append(store.Packs, describePack(pack.Summary(), tables, pack.Rules))
	}
	return store
}

func TestShippedPatternsLackNothingWithTheirPacks(t *testing.T) {
	files, _ := filepath.Glob("../../deploy/patterns/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no shipped patterns")
	}
	for _, file := range files {
		pattern, err := script.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		// Only the statistical plan lists records, with columns that are withheld.
		lacks := Lacks(storeOf(packs.Shipped()), pattern)
		if pattern.Name == "homeowners-statplan" {
			if !slices.Contains(lacks, "withholds ho_policy.policy_number, which the pattern names") {
				t.Errorf("%s: %q", file, lacks)
			}
		} else if len(lacks) > 0 {
			t.Errorf("%s: %q", file, lacks)
		}
		if len(Lacks(storeOf(nil), pattern)) < 2 {
			t.Errorf("%s would run on a store with no pack", file)
		}
	}
}

func TestAMissingPackIsOneWarning(t *testing.T) {
	pattern, err := script.Load("../../deploy/patterns/homeowners-market.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := Lacks(storeOf(packs.Initial()), pattern); !slices.Equal(got, []string{"lacks the pack market"}) {
		t.Errorf("got %q", got)
	}
}

func TestLacksNamesWhatIsMissingAndNothingElse(t *testing.T) {
	pattern := &messages.Pattern{
		Requires: messages.Requirements{HDS: "^2", Packs: map[string]string{"auto": "^9", "market": "^1", "theirs": "^1"}},
		Setup:    `CREATE TEMP TABLE IF NOT EXISTS scratch AS SELECT extract(year FROM accounting_date) FROM personal_auto_policy`,
		Extract: `WITH a (n) AS (SELECT 1 FROM scratch), b AS (SELECT 1 FROM a, pg_class WHERE n IS DISTINCT FROM relpages)
			SELECT * FROM b JOIN agents ON true JOIN LATERAL generate_series(1, 2) ON true`,
	}
	got := strings.Join(Lacks(storeOf(packs.Initial()), pattern), "\n")
	want := "has HDS 1.1.0, and the pattern requires ^2\nhas auto " + packs.Initial()[1].Version + ", and the pattern requires ^9\n" +
		"lacks the pack market\nmay lack the pack theirs: it does not list its own\nmay lack the table agents: it does not list its own"
	if got != want {
		t.Error(got)
	}
}
