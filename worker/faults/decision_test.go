//go:build unix

package faults

import (
	"strings"
	"syscall"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestFrozenDecisionFreesItsTableAndNeverCommits(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	config := worker.DefaultConfig()
	config.DatabaseURL = r.db.WorkerURL
	token := get(worker.BootstrapToken(t.Context(), config, client.Caller{Name: "loader", Role: client.Admin}, false))(t).Secret
	clientOf := func(p *process) *client.Client {
		api := get(client.New("http://"+p.address, token, ""))(t)
		t.Cleanup(api.Close)
		return api
	}
	upload := func(text string) client.Upload { return client.Upload{Name: "file.csv", Body: strings.NewReader(text)} }
	frozen := r.startWorker()
	victim, survivor := clientOf(frozen), clientOf(r.startWorker())

	// Each decision has a table of its own, with one row.
	tables := []string{"accepted", "undone", "deleted"}
	applied := map[string]int64{}
	for _, table := range tables {
		localtest.Exec(t, r.db.AdminURL, `CREATE TABLE openidl_base.`+table+` (id int PRIMARY KEY)`)
		get(survivor.ApplyFeed(t.Context(), upload("{name: "+table+", table: "+table+", key: id, threshold: 0}")))(t)
		applied[table] = get(survivor.RunFeed(t.Context(), table, upload("id\n1\n"), client.FeedRun{}))(t).ID
	}
	get(survivor.RunFeed(t.Context(), "accepted", upload("id\n"), client.FeedRun{}))(t)

	blocker := localtest.Connect(t, r.db.AdminURL+"&search_path=openidl_base")
	get(blocker.Exec(t.Context(), `BEGIN; LOCK accepted, undone, deleted IN SHARE MODE`))(t)
	outcomes := make(chan error, len(tables))
	go func() {
		_, err := victim.AcceptFeed(t.Context(), "accepted", 0)
		outcomes <- err
	}()
	go func() {
		_, err := victim.UndoFeed(t.Context(), "undone", applied["undone"])
		outcomes <- err
	}()
	go func() {
		_, err := victim.DeleteRecords(t.Context(), "deleted", "id=1", false)
		outcomes <- err
	}()
	r.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`, len(tables))
	frozen.signal(syscall.SIGSTOP)
	get(blocker.Exec(t.Context(), `COMMIT`))(t)

	for _, table := range tables {
		get(survivor.Load(t.Context(), table, upload("id\n2\n"), client.LoadOptions{}))(t)
	}
	frozen.signal(syscall.SIGCONT)
	for range tables {
		if <-outcomes == nil {
			t.Fatal("a frozen decision went through")
		}
	}
	r.await(`SELECT count(*) FROM (TABLE accepted UNION ALL TABLE undone UNION ALL TABLE deleted) AS rows`, 2*len(tables))
}
