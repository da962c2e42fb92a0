package hds_test

import (
	"testing"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
)

func wantPatternReads(t *testing.T, db *local.Database, columns, view, want string) {
	t.Helper()
	got := localtest.Value[string](t, db.PatternURL, `SELECT coalesce(string_agg(line, '; ' ORDER BY line COLLATE "C"), '')
		FROM openidl_base.`+view+`, concat_ws(' ', `+columns+`) AS line`)
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", view, got, want)
	}
}

func TestValidationViewsTotalAndFindSuspects(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `
		INSERT INTO personal_auto_policy (state, coverage_code, transaction_code, accounting_date, accounting_term_expiration,
		months_covered, premium_amount, exposure)
		VALUES ('ND', '1', '1', '2024-01-15', '2024-07-15', 6, 600, 1), ('ND', '1', '1', '2024-01-02', '2024-01-02', 0, 50.5, 1),
		       ('ZZ', 'Q', '2', '2024-02-15', '2024-05-15', 6, 7, NULL);
		INSERT INTO personal_auto_claim (state, coverage_code, transaction_code, accounting_date, accident_date, loss_amount, claim_count)
		VALUES ('DC', 'T', '2', '2024-01-15', '2024-01-31', 10, 1), ('DC', 'T', '3', '2024-01-15', '2024-02-01', 20, 0), (NULL, NULL,
		NULL, NULL, NULL, NULL, NULL)`)

	wantPatternReads(t, db, `period, state_name, coverage_name, transaction_name, records, premium_amount`, "auto_policy_totals",
		"2024-01-01 North Dakota Bodily Injury Premium 2 650.5; 2024-02-01 Paid loss 1 7")
	wantPatternReads(t, db, `state_name, transaction_name, records, loss_amount`, "auto_claim_totals",
		"1; District of Columbia Outstanding loss 1 20; District of Columbia Paid loss 1 10")
	wantPatternReads(t, db, `premium_amount, coalesce(edit, problem), severity`, "auto_policy_suspects",
		"50.5 months-covered reject; 7 coverage-code warn; 7 state reject; 7 term reject; 7 transaction-code reject")
	wantPatternReads(t, db, `loss_amount, problem`, "auto_claim_suspects",
		"20 The accident's month is after the accounting month; 20 The reserve is not booked in a quarter's last month; "+
			"no accident date; no accounting date; no coverage code; no loss amount; no state; no transaction code")
	if localtest.Value[bool](
		t,
		db.PatternURL,
		`SELECT bool_or(openidl_ep.reporting_name(openidl_ep.reporting_code(code, NULL)) NOT LIKE meaning || '%')
		FROM openidl_base.auto_codes WHERE field = 'coverage_code'`,
	) {
		t.Error("the codes in words disagree with the rules")
	}
}

func TestValidationViewsGiveWayToWithholding(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	must(t, expose(t, db, withhold("zip_code", "personal_auto_policy", "personal_auto_claim")))
	wantWithheld(t, db, "auto_policy_totals", "")

	must(t, expose(t, db, withhold("state", "personal_auto_policy")))
	initialise(t, db)
	wantDenied(t, db.PatternURL, `SELECT state FROM openidl_base.auto_policy_totals`)
	wantWithheld(t, db, "auto_policy_suspects", "all")
	wantWithheld(t, db, "auto_claim_totals", "")
	wantError(t, expose(t, db, tables("auto_policy_totals")), "withheld column")

	inBase(t, db.AdminURL, `DROP VIEW auto_policy_totals`)
	initialise(t, db)
	wantWithheld(t, db, "auto_policy_totals", "all")
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"personal_auto_policy", "auto_policy_totals"}, Allow: []string{"state"}}))
	wantWithheld(t, db, "auto_policy_totals", "")

	must(t, expose(t, db, remove("personal_auto_claim")))
	wantWithheld(t, db, "auto_claim_totals", "all")
	wantSafeRoles(t, db.Setup())
}

func TestValidationViewsFollowTheTablesAndSpareTheCarriersOwn(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `INSERT INTO personal_auto_claim (loss_amount) VALUES (1); ALTER TABLE personal_auto_claim RENAME TO old_claim;
		DROP VIEW auto_codes; CREATE TABLE auto_codes (mine int)`)
	initialise(t, db)
	wantPatternReads(t, db, `records`, "auto_claim_totals", "")
	wantWithheld(t, db, "auto_codes", "all")

	_, err := localtest.Connect(t, db.PatternURL).Exec(t.Context(), `BEGIN; SELECT * FROM openidl_base.auto_claim_totals`)
	must(t, err)
	db.AdminURL += "&lock_timeout=2000"
	initialise(t, db)
}
