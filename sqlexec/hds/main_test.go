package hds_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// inBase runs sql with the base schema as the place for new objects.
func inBase(t *testing.T, url, sql string) {
	t.Helper()
	localtest.Exec(t, url, "SET search_path = openidl_base, openidl_ep; "+sql)
}

func roleOf(t *testing.T, url string) string {
	t.Helper()
	return localtest.Value[string](t, url, `SELECT quote_ident(current_user)`)
}

func wantDenied(t *testing.T, url, sql string) {
	t.Helper()
	_, err := localtest.Connect(t, url).Exec(t.Context(), sql)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "42501" {
		t.Errorf("%s: got %v, want permission denied", sql, err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func initialise(t *testing.T, db *local.Database) *hds.InitReport {
	t.Helper()
	report, err := hds.Init(t.Context(), db.AdminURL, db.Setup())
	must(t, err)
	return report
}

func expose(t *testing.T, db *local.Database, request hds.ExposeRequest) error {
	_, err := hds.Expose(t.Context(), db.AdminURL, db.Setup(), request)
	return err
}

func tables(names ...string) hds.ExposeRequest { return hds.ExposeRequest{Tables: names} }

// wantWithheld takes the columns separated by spaces, or "all" for a table that is not exposed.
func wantWithheld(t *testing.T, db *local.Database, table, want string) {
	t.Helper()
	listing, err := hds.Exposure(t.Context(), db.AdminURL, db.Setup())
	must(t, err)
	got := "no such table"
	for _, entry := range listing {
		if entry.Table == table {
			got = "all"
			if entry.Exposed {
				got = strings.Join(entry.Withheld, " ")
			}
		}
	}
	if got != want {
		t.Errorf("withheld of %s: got %q, want %q", table, got, want)
	}
}
