package worker_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// released has what the datacall of commit 4aeaf18 stored. Its make.sh says what that is.
const released = "../testdata/upgrade/"

// restoreReleased restores the dump under the roles of a new database.
func restoreReleased(t *testing.T) *local.Database {
	db := localtest.NewDatabase(t)
	file := get(os.Open(released + "dump.sql.gz"))(t)
	defer file.Close()
	dump := string(get(io.ReadAll(get(gzip.NewReader(file))(t)))(t))

	name := get(pgx.ParseConfig(db.AdminURL))(t).Database
	for _, url := range []string{db.WorkerURL, db.PatternURL, db.RehearsalURL} {
		role := get(pgx.ParseConfig(url))(t)
		localtest.Exec(t, db.AdminURL, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'`, role.User, role.Password))
	}
	localtest.Exec(t, db.AdminURL,
		fmt.Sprintf(`GRANT %[1]s_worker TO %[1]s_admin; GRANT %[1]s_pattern, %[1]s_rehearsal TO %[1]s_worker`, name))
	for _, role := range []string{"_admin", "_worker", "_pattern", "_rehearsal"} {
		dump = strings.ReplaceAll(dump, "datacall"+role, name+role)
	}
	localtest.Exec(t, db.SuperuserURL, dump)
	return db
}

func TestDataOfTheReleaseOpensWhole(t *testing.T) {
	for name, afterInit := range map[string]bool{"before init": false, "after init": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &carrier{t: t, db: restoreReleased(t), config: worker.DefaultConfig()}
			if afterInit {
				get(hds.Init(t.Context(), c.db.AdminURL, c.db.Setup()))(t)
			}
			c.startOnReleased()
			c.checkReleasedFiles()
			c.checkReleasedCalls()
			c.checkReleasedHolds()
			c.checkReleasedRuns()
		})
	}
}

func (c *carrier) startOnReleased() {
	config := &c.config
	config.Org = "9999"
	config.NATS.URL = localtest.NewNATS(c.t).URL()
	config.API.Listen = "127.0.0.1:0"
	config.DatabaseURL = c.db.WorkerURL
	config.PatternURL = c.db.PatternURL
	config.RehearsalURL = c.db.RehearsalURL
	config.Ledger.RetryDelay, config.ShutdownGrace = 20*time.Millisecond, 200*time.Millisecond
	config.Loads.Retention = 100 * 365 * 24 * time.Hour // The dump ages.
	admin := client.Caller{Name: "admin", Role: client.Admin}
	config.Token = get(worker.BootstrapToken(c.t.Context(), *config, admin, true))(c.t).Secret
	c.start()
	c.node = get(node.Connect(config.NATS.Connection, config.NATS.Settings))(c.t)
	c.t.Cleanup(c.node.Close)
}

func (c *carrier) checkReleasedFiles() {
	t := c.t
	file := get(saved.Open(released + "result.zip"))(t)
	defer file.Close()
	result := get(file.Signed.Open(file.Signed.Key))(t).Result(file.Page)
	must(t, result.Verify(t.Context()))
	equal(t, "the saved result", asCSV(t, result), "total\n15\n")

	differences := func() (found []records.Difference) {
		must(t, records.Compare(released+"snapshot", c.api.Snapshots(t.Context()), func(d records.Difference) error {
			found = append(found, d)
			return nil
		}))
		return found
	}
	equal(t, "differences", len(differences()), 0)
	c.exec(`UPDATE office SET rent = rent + 1 WHERE code = 'C'`)
	equal(t, "differences after a change", len(differences()), 1)
	c.exec(`UPDATE office SET rent = rent - 1 WHERE code = 'C'`)

	var delivered strings.Builder
	must(t, c.api.ExportDelivery(t.Context(), "d", "", tabular.CSV, &delivered))
	contains(t, delivered.String(), "02134,5")
}

func (c *carrier) checkReleasedCalls() {
	t := c.t
	for _, state := range messages.States {
		switch id := string(state); state {
		case messages.StateApproved, messages.StateRunning:
			c.await(id, messages.StateHeld)
		default:
			equal(t, "the state of "+id, get(c.api.Call(t.Context(), id, 1))(t).State, state)
		}
	}
	c.pass("held", messages.StateHeld, messages.ActionSend)
	_, csv := c.receive("held")
	equal(t, "the held result", csv, "total\n15\n")
}

func (c *carrier) checkReleasedHolds() {
	t := c.t
	accept := func(run int64, want string) {
		c.wantRun(get(c.api.AcceptLoad(t.Context(), run))(t), want)
	}
	c.exec(`UPDATE datacall.load_runs SET format = 2 WHERE id = 7`)
	refused(t, errorOf(c.api.AcceptLoad(t.Context(), 7)), http.StatusConflict, "format 2", "upgrade")
	c.exec(`UPDATE datacall.load_runs SET format = 1 WHERE id = 7`)

	accept(7, "applied 3 2 0 0 1 / 1 1 1")
	c.wantRows(`SELECT agent_no, name FROM agent`, "1,Anne", "2,Bob", "4,Di")
	accept(8, "applied 3 2 0 0 1 / 2 0 0")
	c.wantRows(`TABLE sale`, "1,5", "3,7")
	accept(9, "applied 1 1 0 0 0 / 1 0 0")
	accept(10, "applied 3 3 0 0 0 / 3 0 0")
	c.wantRows(`SELECT visit.id, street FROM visit JOIN address ON address.id = address_id`, "1,Elm", "2,Elm", "3,Oak")
	accept(11, "applied 2 2 0 0 0 / 3 0 0")
	c.wantRows(`SELECT name, since FROM member JOIN cover USING (no)`, "Ann,2025-01-01", "Ann,2025-02-01")
	accept(12, "applied 3 3 0 0 0 / 3 0 1")
	accept(13, "applied 3 2 0 0 1 / 2 0 0")
}

func (c *carrier) checkReleasedRuns() {
	t := c.t
	undo := func(feed string, run int64, want string) {
		c.wantRun(get(c.api.UndoFeed(t.Context(), feed, run))(t), want)
	}
	undo("offices", 4, "applied 0 0 0 0 0 / 1 1 1")
	c.wantRows(`TABLE office`, "A,100.00", "B,200.00")
	refused(t, errorOf(c.tryFeed("fees", "kind,amount\nlate,1\nlate,1\n", client.FeedRun{})), http.StatusUnprocessableEntity, "by run 5")
	undo("fees", 5, "applied 0 0 0 0 0 / 0 0 2")
	c.wantRows(`TABLE fee`, "filing,20")
	get(c.api.UndoFeed(t.Context(), "auto-statplan", 12))(t)
	c.wantRows(`SELECT premium_amount FROM personal_auto_policy`, "1.00", "2.00")

	prices := get(c.api.LoadRun(t.Context(), 2))(t)
	equal(t, "rejects", prices.Rejects[0].Status+" "+prices.Rejects[1].Status, "open dismissed")
	c.exec(`ALTER TABLE price RENAME TO prices`)
	c.wantMissing("prices", "2 1")
	c.exec(`ALTER TABLE prices RENAME TO price`)
	corrected := strings.NewReplacer("b,ten", "b,10", "c,much", "c,90").Replace(c.rejectsFile(prices))
	c.wantRun(c.loadCSV("price", "", corrected), "applied 2 2 0 0 0 / 2 0 0")
	equal(t, "open rejects", c.openRejects(prices), 0)
}
