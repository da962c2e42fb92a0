package sqlexec

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// fixture is an HDS with three premium records and one claim, and a sandbox on it.
type fixture struct {
	*Sandbox
	db *local.Database
	// decided is what a person has allowed its runs to leave out.
	decided findings.LeaveOut
}

// leavingOut is for tests of the search, in which a person takes whatever it finds.
func (f fixture) leavingOut() fixture {
	f.decided.Any = true
	return f
}

func newFixture(t testing.TB, limits session.Limits) fixture {
	t.Helper()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, `
		INSERT INTO openidl_base.personal_auto_policy (state, transaction_code, accounting_date, accounting_term_expiration,
			months_covered, premium_amount, monthly_premium_amount, vin)
		VALUES ('CT', '1', '2020-01-05', '2020-07-05', 6, 600.00, 100, 'SECRET1'),
		       ('CT', '1', '2020-03-15', '2021-03-15', 12, 1200.50, 100, 'SECRET2'),
		       ('NY', '1', '2019-12-15', '2020-12-15', 12, 240, 20, 'SECRET3');
		INSERT INTO openidl_base.personal_auto_claim (state, transaction_code, accident_date, loss_amount)
		VALUES ('CT', '2', '2020-02-01', 500)`)
	return open(t, db, limits)
}

func configFor(db *local.Database, limits session.Limits) Config {
	return Config{
		PatternURL: db.PatternURL, RehearsalURL: db.RehearsalURL, WorkerURL: db.WorkerURL,
		Org: "acme-1", Limits: limits, Concurrency: 4,
	}
}

func open(t testing.TB, db *local.Database, limits session.Limits) fixture {
	t.Helper()
	return openWith(t, db, configFor(db, limits))
}

func openWith(t testing.TB, db *local.Database, config Config) fixture {
	t.Helper()
	sandbox, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sandbox.Close)
	return fixture{Sandbox: sandbox, db: db}
}

func load(t testing.TB, name string) *messages.Pattern {
	t.Helper()
	p, err := script.Load(filepath.Join("../testdata/patterns", name))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func extract(sql string) *messages.Pattern { return &messages.Pattern{Extract: sql} }

// recorder is a sink that keeps each row as its values joined by "|".
type recorder struct {
	columns [][]messages.Column
	rows    []string
	onRow   func() error
}

func (r *recorder) BeginSet(columns []messages.Column) error {
	r.columns = append(r.columns, columns)
	return nil
}

func (r *recorder) Row(values [][]byte) error {
	if r.onRow != nil {
		if err := r.onRow(); err != nil {
			return err
		}
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
		if value == nil {
			texts[i] = "∅"
		}
	}
	r.rows = append(r.rows, strings.Join(texts, "|"))
	return nil
}

func (r *recorder) Restart() error {
	r.columns, r.rows = nil, nil
	return nil
}

func (r *recorder) String() string { return strings.Join(r.rows, "\n") }

// expect runs a pattern that must give these rows.
func (f fixture) expect(t *testing.T, p *messages.Pattern, args messages.Arguments, want ...string) *Outcome {
	t.Helper()
	var got recorder
	outcome, err := f.RunWith(t.Context(), p, args, RunOptions{LeaveOut: f.decided}, &got)
	if err != nil {
		t.Fatalf("%s\n%v", p.Extract, err)
	}
	if got.String() != strings.Join(want, "\n") {
		t.Errorf("%s\n got %.500q\nwant %q", p.Extract, got.rows, want)
	}
	return outcome
}

// expectFailure runs a pattern that must fail by its own fault, with want in the error.
func (f fixture) expectFailure(t *testing.T, p *messages.Pattern, want string) findings.PatternError {
	t.Helper()
	_, err := f.RunWith(t.Context(), p, nil, RunOptions{LeaveOut: f.decided}, &recorder{})
	failure, ok := errors.AsType[*findings.PatternError](err)
	if !ok || fault.Classify(err) != fault.Permanent || !strings.Contains(err.Error(), want) {
		t.Fatalf("%s\n got %v\nwant a pattern's error with %q", p.Extract, err, want)
	}
	return *failure
}

const inTransactionSQL = `SELECT count(*) FROM pg_stat_activity
	WHERE datname = current_database() AND usename ~ '_(pattern|rehearsal)$' AND xact_start IS NOT NULL AND query !~ '^/\* datacall'`

func (f fixture) expectNoTransactions(t *testing.T) {
	t.Helper()
	if left := localtest.Value[int](t, f.db.SuperuserURL, inTransactionSQL); left != 0 {
		t.Errorf("%d transactions are left", left)
	}
}

// awaitSleepers waits until so many backends are in pg_sleep.
func awaitSleepers(t *testing.T, db *local.Database, count int) {
	t.Helper()
	eventually(t, func() bool {
		return count == localtest.Value[int](t, db.SuperuserURL,
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
	})
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func (f fixture) expose(t testing.TB, tables ...string) {
	t.Helper()
	if _, err := hds.Expose(t.Context(), f.db.AdminURL, f.db.Setup(), hds.ExposeRequest{Tables: tables}); err != nil {
		t.Fatal(err)
	}
}
