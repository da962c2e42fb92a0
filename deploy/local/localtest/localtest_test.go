package localtest_test

import (
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func TestParallelTestsGetDatabasesOfTheirOwn(t *testing.T) {
	for range 4 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			db := localtest.NewHDS(t)
			localtest.Exec(t, db.WorkerURL, `INSERT INTO openidl_base.personal_auto_policy (state) VALUES ($1)`, "ND")
			if rows := localtest.Value[int](t, db.PatternURL, `SELECT count(state) FROM openidl_base.personal_auto_policy`); rows != 1 {
				t.Errorf("the table has %d rows, want 1", rows)
			}
			if version := localtest.Value[string](t, db.RehearsalURL, `SELECT openidl_ep.hds_version()`); version != hds.Version {
				t.Errorf("version = %s, want %s", version, hds.Version)
			}
		})
	}
}
