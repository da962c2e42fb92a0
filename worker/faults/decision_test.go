//go:build unix

package faults

import (
	"crypto/rand"
	"strings"
	"syscall"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// adminOf returns a client of one worker, with a new admin's token.
func (r *rig) adminOf(p *process) *client.Client {
	config := worker.DefaultConfig()
	config.DatabaseURL = r.db.WorkerURL
	token := get(worker.BootstrapToken(r.t.Context(), config, client.Caller{Name: rand.Text(), Role: client.Admin}, false))(r.t).Secret
	api := get(client.New("http://"+p.address, token, ""))(r.t)
	r.t.Cleanup(api.Close)
	return api
}

func upload(text string) client.Upload {
	return client.Upload{Name: "file.csv", Body: strings.NewReader(text)}
}

const blockedWrites = backends + `wait_event_type = 'Lock' AND application_name LIKE 'datacall write %'`

// freezeLoadDecisions freezes the first worker in an accept, an undo and a delete. The second must then get their tables.
func (r *rig) freezeLoadDecisions() {
	t, ctx := r.t, r.t.Context()
	frozen := r.workers[0]
	victim, survivor := r.adminOf(frozen), r.adminOf(r.workers[1])

	// Each decision has a table of its own, with one row.
	suffix := "_" + strings.ToLower(rand.Text())
	tables := []string{"accepted" + suffix, "undone" + suffix, "deleted" + suffix}
	var applied []int64
	for _, table := range tables {
		localtest.Exec(t, r.db.AdminURL, `CREATE TABLE openidl_base.`+table+` (id int PRIMARY KEY)`)
		get(survivor.ApplyFeed(ctx, upload("{name: "+table+", table: "+table+", key: id, threshold: 0}")))(t)
		applied = append(applied, get(survivor.RunFeed(ctx, table, upload("id\n1\n"), client.FeedRun{}))(t).ID)
	}
	get(survivor.RunFeed(ctx, tables[0], upload("id\n"), client.FeedRun{}))(t)

	blocker := localtest.Connect(t, r.db.SuperuserURL+"&search_path=openidl_base")
	get(blocker.Exec(ctx, `BEGIN; LOCK `+strings.Join(tables, ", ")+` IN SHARE MODE`))(t)
	outcomes := make(chan error, len(tables))
	go func() {
		_, err := victim.AcceptFeed(ctx, tables[0], 0)
		outcomes <- err
	}()
	go func() {
		_, err := victim.UndoFeed(ctx, tables[1], applied[1])
		outcomes <- err
	}()
	go func() {
		_, err := victim.DeleteRecords(ctx, tables[2], "id=1", false)
		outcomes <- err
	}()
	r.await(blockedWrites, len(tables))
	frozen.freeze()
	must(t, blocker.Close(ctx))

	for _, table := range tables {
		get(survivor.Load(ctx, table, upload("id\n2\n"), client.LoadOptions{}))(t)
	}
	frozen.signal(syscall.SIGCONT)
	for range tables {
		if <-outcomes == nil {
			t.Fatal("a frozen decision went through")
		}
	}
	r.await(`SELECT count(*) FROM (TABLE `+strings.Join(tables, " UNION ALL TABLE ")+`) AS rows`, 2*len(tables))
}

func TestFrozenDecisionFreesItsTableAndNeverCommits(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	r.startWorker()
	r.startWorker()
	r.freezeLoadDecisions()
}
