package session

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func openPatternRole(t *testing.T, db *local.Database) *Role {
	t.Helper()
	role, err := OpenRole(t.Context(), RoleConfig{
		Purpose: "pattern", URL: db.PatternURL, Check: hds.CheckPatternRole,
		Schemas: hds.DefaultSchemas, Limits: DefaultLimits, Concurrency: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(role.Close)
	return role
}

const sleep = "SELECT pg_sleep(600)"

// start plays statements in the background, and delivers their error.
func start(t *testing.T, role *Role, sql ...string) <-chan error {
	var statements []script.Statement
	for _, each := range sql {
		statements = append(statements, script.Statement{SQL: each})
	}
	ended := make(chan error, 1)
	go func() {
		ended <- role.Transact(t.Context(), time.Hour, func(tx *Transaction) error { return tx.Play(statements, nil, nil) })
	}()
	return ended
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func TestReapEndsOnlyWhatNobodyClaims(t *testing.T) {
	db := localtest.NewHDS(t)
	live := openPatternRole(t, db)
	frozen := openPatternRole(t, db)
	reaper := openPatternRole(t, db)
	reaper.Keeper.lease = 6 * beatInterval
	awaitSleepers := func(count int) {
		const sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		eventually(t, func() bool { return localtest.Value[int](t, db.SuperuserURL, sql) == count })
	}

	liveRun := start(t, live, "SET application_name = dead", sleep)
	frozenRun := start(t, frozen, sleep)
	// A dead worker's pattern, dressed up as a keeper that claims it.
	orphan := localtest.Connect(t, db.PatternURL).PgConn()
	orphan.Exec(t.Context(), fmt.Sprintf("%s%d */ set application_name = 'datacall keeper'; %s", claimPrefix, orphan.PID(), sleep))
	awaitSleepers(3)
	if err := errors.Join(orphan.Conn().Close(), frozen.Ping(t.Context())); err != nil {
		t.Fatal(err)
	}
	frozen.Keeper.stop()

	total := 0
	eventually(t, func() bool {
		ended, err := reaper.Keeper.Reap(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		total += ended
		return total >= 2
	})
	if err := <-frozenRun; fault.Classify(err) != fault.Passing {
		t.Errorf("the frozen run ended with %v", err)
	}
	awaitSleepers(1)
	if total != 2 || len(liveRun) > 0 {
		t.Errorf("reaped %d, and the live run ended: %v", total, len(liveRun) > 0)
	}
}
