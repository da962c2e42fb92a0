package patterns_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// report is a result as lines of comma-separated values.
type report struct{ headers, rows []string }

func (r *report) BeginSet(columns []messages.Column) error {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	r.headers = append(r.headers, strings.Join(names, ","))
	return nil
}

func (r *report) Row(values [][]byte) error {
	r.rows = append(r.rows, string(bytes.Join(values, []byte(","))))
	return nil
}

func (r *report) Restart() error {
	*r = report{}
	return nil
}

// store is an HDS with a sandbox on it.
type store struct {
	t       *testing.T
	db      *local.Database
	sandbox *sqlexec.Sandbox
}

func newStore(t *testing.T, packNames ...string) store {
	t.Helper()
	db := localtest.NewHDS(t)
	for _, name := range packNames {
		pack, err := packs.Find(name)
		must(t, err)
		_, err = hds.AddPack(t.Context(), db.AdminURL, db.Setup(), pack)
		must(t, err)
	}
	config := sqlexec.Config{Org: "acme", PatternURL: db.PatternURL, RehearsalURL: db.RehearsalURL, WorkerURL: db.WorkerURL}
	sandbox, err := sqlexec.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(sandbox.Close)
	return store{t: t, db: db, sandbox: sandbox}
}

func (s store) exec(statements ...string) {
	s.t.Helper()
	localtest.Exec(s.t, s.db.WorkerURL, "SET search_path = openidl_base;"+strings.Join(statements, ";"))
}

func (s store) pattern(name string) *messages.Pattern {
	text, err := patterns.Files.ReadFile(name + ".yaml")
	must(s.t, err)
	pattern, err := script.Parse(name+".yaml", text)
	must(s.t, err)
	return pattern
}

func (s store) run(pattern string, args messages.Arguments) (report, *sqlexec.Outcome, error) {
	var result report
	outcome, err := s.sandbox.Run(s.t.Context(), s.pattern(pattern), args, &result)
	return result, outcome, err
}

// want checks a report's rows, and returns what it left out as "table: error".
func (s store) want(pattern string, args messages.Arguments, rows ...string) (leftOut []string) {
	s.t.Helper()
	got, outcome, err := s.run(pattern, args)
	must(s.t, err)
	if !slices.Equal(got.rows, rows) {
		s.t.Errorf("%s: got\n%s\nwant\n%s", pattern, strings.Join(got.rows, "\n"), strings.Join(rows, "\n"))
	}
	for _, record := range outcome.Excluded {
		leftOut = append(leftOut, record.Table+": "+record.Error)
	}
	slices.Sort(leftOut)
	return leftOut
}

func (s store) wantRefusal(pattern string, args messages.Arguments, message string) {
	s.t.Helper()
	_, _, err := s.run(pattern, args)
	failure, ok := errors.AsType[*findings.PatternError](err)
	if !ok || !strings.Contains(failure.Message, message) {
		s.t.Errorf("%s: got %v, want a refusal with %q", pattern, err, message)
	}
}
