//go:build unix

package faults

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestLoadOfAKilledOrFrozenWorkerFailsAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	localtest.Exec(t, r.db.AdminURL, `CREATE TABLE openidl_base.sale (id int PRIMARY KEY, note text)`)
	config := worker.DefaultConfig()
	config.DatabaseURL = r.db.WorkerURL
	token := get(worker.BootstrapToken(t.Context(), config, client.Caller{Name: "loader", Role: client.Admin}, false))(t).Secret
	load := func(p *process, file io.Reader) (*client.LoadRun, error) {
		api := get(client.New("http://"+p.address, token, ""))(t)
		defer api.Close()
		return api.Load(t.Context(), "sale", client.Upload{Name: "sales.csv", Body: file}, client.LoadOptions{})
	}
	survivor := r.startWorker()
	for round, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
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
		victim.signal(signal)

		if run := get(load(survivor, strings.NewReader(fmt.Sprintf("id\n%d\n", round))))(t); run.Inserted != 1 {
			t.Fatalf("the next load: %+v", run)
		}
		r.await(`SELECT count(*) FROM datacall.load_runs WHERE state = 'failed'`, round+1)
		victim.signal(syscall.SIGCONT)
		sending.Close()
		if <-outcome == nil {
			t.Fatalf("the load went through after %v", signal)
		}
		r.await(`SELECT count(*) FROM sale`, round+1)
	}
}
