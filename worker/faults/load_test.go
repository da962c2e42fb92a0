//go:build unix

package faults

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker/client"
)

func TestLoadWhoseCommitIsNotAnsweredIsReportedAsApplied(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	// The load's transaction alone waits for a standby, once it has committed. There is none.
	for _, sql := range []string{
		`ALTER SYSTEM SET synchronous_commit = local`, `ALTER SYSTEM SET synchronous_standby_names = absent`, `SELECT pg_reload_conf()`,
	} {
		localtest.Exec(t, s.db.SuperuserURL, sql)
	}
	localtest.Exec(t, s.db.AdminURL, `SET search_path = openidl_base; CREATE TABLE sale (amount int);
		CREATE FUNCTION replicate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN SET LOCAL synchronous_commit = on; RETURN NULL; END';
		CREATE TRIGGER replicate AFTER INSERT ON sale EXECUTE FUNCTION replicate()`)
	api := s.adminOf(s.startWorker())

	outcome := make(chan error, 1)
	go func() {
		run, err := api.Load(t.Context(), "sale", upload("amount\n100\n"), client.LoadOptions{})
		outcome <- cmp.Or(err, unless(err != nil || run.State == client.LoadApplied, "the run is %+v", run))
	}()
	s.await(`SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`, 1)
	must(t, <-outcome)
	s.await(`SELECT count(*) FROM sale`, 1)
}

func TestLoadOfAKilledOrFrozenWorkerFailsAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	localtest.Exec(t, r.db.AdminURL, `CREATE TABLE openidl_base.sale (id int PRIMARY KEY, note text)`)
	load := func(p *process, file io.Reader) (*client.LoadRun, error) {
		return r.adminOf(p).Load(t.Context(), "sale", client.Upload{Name: "sales.csv", Body: file}, client.LoadOptions{})
	}
	survivor := r.startWorker()
	for round, halt := range []func(*process){(*process).kill, (*process).freeze} {
		victim, outcome := r.startWorker(), make(chan error, 1)
		file, sending := io.Pipe()
		go func() {
			_, err := load(victim, file)
			outcome <- err
		}()
		fmt.Fprintln(sending, "id,note")
		for id := range 5000 {
			fmt.Fprintf(sending, "%d,%s\n", 10+id, strings.Repeat("x", 300))
		}
		r.await(`SELECT count(*) FROM pg_stat_progress_copy WHERE datname = current_database() AND tuples_processed > 0`, 1)
		halt(victim)

		if run := get(load(survivor, strings.NewReader(fmt.Sprintf("id\n%d\n", round))))(t); run.Inserted != 1 {
			t.Fatalf("the next load: %+v", run)
		}
		r.await(`SELECT count(*) FROM datacall.load_runs WHERE state = 'failed'`, round+1)
		victim.signal(syscall.SIGCONT)
		sending.Close()
		if <-outcome == nil {
			t.Fatalf("the load went through in round %d", round)
		}
		r.await(`SELECT count(*) FROM sale`, round+1)
	}
}
