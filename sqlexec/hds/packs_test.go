package hds_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
)

const (
	petPack = `name: pet
version: 1.0.0
requires: {core: "^1.0"}
tables:
  - table: pet_policy
    key: [policy_no]
    columns: {policy_no: text, state: text, premium: numeric, booked: date}
    withheld: [policy_no]
    period: booked
    totals: {line: pet, company: state, state: state, written_premium: premium + pet_fee(premium)}
    edits: [{id: fee, severity: reject, wording: The fee is too high, check: pet_fee(premium) < 100}]
views: [{name: pet_totals, sql: "SELECT state, sum(premium) FROM pet_policy GROUP BY 1"}]
`
	petRules = `- id: pet-fee
  signature: pet_fee(premium numeric) returns numeric
  sql: round_amount(premium / 10)
  wording: A tenth of the premium, as it's written at C:\rates.
  examples: [{description: Of 50, sql: pet_fee(50), want: "5.00"}]
`
)

// pet returns a carrier's pack, with pairs of old and new text replaced in its files.
func pet(t *testing.T, changes ...string) *packs.Pack {
	t.Helper()
	change := strings.NewReplacer(changes...).Replace
	pack, err := packs.Read(fstest.MapFS{"pack.yaml": {Data: []byte(change(petPack))}, "rules.yaml": {Data: []byte(change(petRules))}})
	must(t, err)
	return pack
}

func addPack(t *testing.T, db *local.Database, pack *packs.Pack) error {
	_, err := hds.AddPack(t.Context(), db.AdminURL, db.Setup(), pack)
	return err
}

func TestAPackThatIsWrongChangesNothing(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	for want, change := range map[string][]string{
		`example "Of 50": it gives 5.00, and should give 5`: {`"5.00"`, `"5"`},
		`example "Of 50": division by zero`:                 {"/ 10", "/ 0"},
		"uses random":                                       {"/ 10", "/ 10 + 0 * random()::numeric"},
		"uses openidl_base.personal_auto_claim":             {"/ 10", "/ 10 + (SELECT count(*) FROM openidl_base.personal_auto_claim)"},
		`pet_policy, edit fee: column "premum"`:             {"check: pet_fee(premium)", "check: pet_fee(premum)"},
		"market ^1.0, which is not installed":               {"core:", "market:"},
		"core ^2.0, which would have version 1.0.0":         {`"^1.0"`, `"^2.0"`},
		"personal_auto_claim belongs to the pack auto":      {"pet_policy", "personal_auto_claim"},
		"rounding belongs to the pack core":                 {"pet-fee", "rounding"},
		"the function datediff is there already":            {"pet_fee", "datediff"},
		"the function round is there already":               {"pet_fee", "round"},
	} {
		wantError(t, addPack(t, db, pet(t, change...)), want)
	}
	wantWithheld(t, db, "pet_policy", "no such table")
	if localtest.Value[bool](t, db.AdminURL, `SELECT to_regproc('openidl_ep.pet_fee') IS NOT NULL`) {
		t.Error("a pack that was refused left its rule")
	}
}

func TestUpgradingAPackKeepsRowsAndWhatTheCarrierDecided(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	must(t, addPack(t, db, pet(t)))
	inBase(t, db.WorkerURL, `INSERT INTO pet_policy VALUES ('P1', 'ND', 50, '2024-01-15')`)
	wantPatternReads(t, db, "state, openidl_ep.pet_fee(sum)", "pet_totals", "ND 5.00")
	must(t, expose(t, db, withhold("state", "pet_policy")))
	must(t, addPack(t, db, pet(t)))

	changes := []string{
		"pet_fee",
		"pet_charge",
		"booked: date",
		"booked: date, breed: text, chip: text",
		"withheld: [",
		"withheld: [chip, ",
	}
	wantError(t, addPack(t, db, pet(t, changes...)), "Raise its version")
	must(t, addPack(t, db, pet(t, append(changes, "1.0.0", "1.1.0")...)))
	must(
		t,
		addPack(
			t,
			db,
			pet(t, append(changes, "1.0.0", "1.2.0", "(premium numeric)", "(amount numeric)", "premium / 10", "amount / 10")...),
		),
	)
	wantError(t, addPack(t, db, pet(t)), "would put back version 1.0.0")

	wantWithheld(t, db, "pet_policy", "policy_no state chip")
	wantWithheld(t, db, "pet_totals", "all")
	wantSafeRoles(t, db.Setup())
	definition, err := registry.For(t.Context(), localtest.Connect(t, db.RehearsalURL), "pg_catalog", "pet_policy")
	must(t, err)
	got := localtest.Value[string](t, db.WorkerURL, fmt.Sprintf(
		`SELECT concat_ws(' ', %s, %s, to_regproc('openidl_ep.pet_fee')) FROM openidl_base.pet_policy`,
		definition.Totals.WrittenPremium, definition.Edits[0].Check))
	if got != "55.00 t" {
		t.Errorf("the total, the edit and the old rule: got %q", got)
	}
}

func TestAPackAdoptsATableOnlyIfItFits(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `CREATE TABLE pet_policy (policy_no varchar(9), state char(2), vet text, premium integer);
		INSERT INTO pet_policy VALUES ('P1', 'ND', 'V', 50), ('P1', 'SD', 'V', 60)`)
	must(t, expose(t, db, withhold("state", "pet_policy")))
	wantError(t, addPack(t, db, pet(t)), "do not each have their own policy_no")

	inBase(t, db.WorkerURL, `DELETE FROM pet_policy WHERE state = 'SD'`)
	wantError(t, addPack(t, db, pet(t, "pet_fee(premium) < 100", "state::integer > 0")), "edit fee", "invalid input")
	must(t, addPack(t, db, pet(t)))
	wantWithheld(t, db, "pet_policy", "policy_no state")
	wantPatternReads(t, db, "vet, premium, booked", "pet_policy", "V 50")
	wantSafeRoles(t, db.Setup())
}
